// What passes between C and C++.
#pragma once

#include <lamina/lamina.h>

#include <lamina/models/model.hpp>

#include "core/fail.hpp"

#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
struct lamina_model {
  lamina::Model model;
  std::vector<std::string> inputNames = model.inputNames();
  std::vector<std::string> outputNames = model.outputNames();
};

namespace lamina::detail {

/// Keeps the exception at hand as this thread's latest failure.
lamina_status noteFailure() noexcept;

/// Gives what the `work` does or, if it throws, null or zeros.
template <class Work>
auto guarded(const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (...) {
    noteFailure();
    return {};
  }
}

template <class Work>
lamina_status statusOf(const Work& work) noexcept {
  try {
    work();
    return LAMINA_OK;
  } catch (...) {
    return noteFailure();
  }
}

template <class T>
T* nonNull(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail<ValueError>("the {} cannot be NULL", name);
  return pointer;
}

inline std::size_t checkedIndex(std::size_t index, std::size_t count, std::string_view noun) {
  if (index >= count) fail<ValueError>("there is no {} {}, since there are {}", noun, index, count);
  return index;
}

lamina_type typeForC(const Shape& shape, DType dtype);

}  // namespace lamina::detail
