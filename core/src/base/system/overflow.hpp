// Each gives whether the true result does not fit.
#pragma once

#include <cstdint>

#if defined(_MSC_VER) && !defined(__clang__)
#define ENABLE_INTSAFE_SIGNED_FUNCTIONS
#include <intsafe.h>
#endif

namespace lamina::detail {

#if defined(_MSC_VER) && !defined(__clang__)
inline bool sumOverflows(std::int64_t a, std::int64_t b, std::int64_t* sum) { return LongLongAdd(a, b, sum) != S_OK; }
inline bool differenceOverflows(std::int64_t a, std::int64_t b, std::int64_t* rest) {
  return LongLongSub(a, b, rest) != S_OK;
}
inline bool productOverflows(std::int64_t a, std::int64_t b, std::int64_t* all) {
  return LongLongMult(a, b, all) != S_OK;
}
#else
inline bool sumOverflows(std::int64_t a, std::int64_t b, std::int64_t* sum) {
  return __builtin_add_overflow(a, b, sum);
}
inline bool differenceOverflows(std::int64_t a, std::int64_t b, std::int64_t* rest) {
  return __builtin_sub_overflow(a, b, rest);
}
inline bool productOverflows(std::int64_t a, std::int64_t b, std::int64_t* all) {
  return __builtin_mul_overflow(a, b, all);
}
#endif

}  // namespace lamina::detail
