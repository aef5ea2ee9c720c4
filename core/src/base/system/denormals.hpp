#pragma once

#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace lamina::detail::cpu {

/// While it lasts, this thread takes floats below 1.2e-38 for zero, as TensorFlow does. Arithmetic on them can be a
/// hundred times slower.
class FlushedDenormals {
 public:
  FlushedDenormals() {
    if (wasOff()) setMode(callersMode_ | flushing);
  }
  FlushedDenormals(const FlushedDenormals&) = delete;
  FlushedDenormals& operator=(const FlushedDenormals&) = delete;
  ~FlushedDenormals() {
    if (wasOff()) setMode(callersMode_);
  }

 private:
#if defined(__SSE2__) || defined(_M_X64)
  static constexpr std::uint64_t flushing = 0x8040;  // of results, and of operands
  static std::uint64_t mode() { return _mm_getcsr(); }
  static void setMode(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flushing = 1U << 24U;
  static std::uint64_t mode() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void setMode(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  static constexpr std::uint64_t flushing = 0;
  static std::uint64_t mode() { return 0; }
  static void setMode(std::uint64_t /*bits*/) {}
#endif

  bool wasOff() const { return (callersMode_ & flushing) != flushing; }

  std::uint64_t callersMode_ = mode();
};

}  // namespace lamina::detail::cpu
