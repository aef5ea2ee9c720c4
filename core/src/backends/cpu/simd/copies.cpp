#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/copies.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// Of `lanes` vectors, each `step` from the last.
HWY_INLINE void transposeSquare(const float* source, std::int64_t step, float* target, std::int64_t targetStep) {
  Vector vectors[lanes];
  LAMINA_UNROLLED
  for (int at = 0; at < lanes; ++at) vectors[at] = load(source + at * step);
#if HWY_TARGET != HWY_SCALAR
  // Each round moves one bit of an element's lane into its vector's number, and one the other way.
  LAMINA_UNROLLED
  for (int bit = 1; bit < lanes; bit *= 2) {
    Vector dealt[lanes];
    LAMINA_UNROLLED
    for (int at = 0; at < lanes / 2; ++at) {
      dealt[at] = hn::ConcatEven(Floats(), vectors[2 * at + 1], vectors[2 * at]);
      dealt[at + lanes / 2] = hn::ConcatOdd(Floats(), vectors[2 * at + 1], vectors[2 * at]);
    }
    LAMINA_UNROLLED
    for (int at = 0; at < lanes; ++at) vectors[at] = dealt[at];
  }
#endif
  LAMINA_UNROLLED
  for (int at = 0; at < lanes; ++at) store(vectors[at], target + at * targetStep);
}

Copies copyRoutines() { return {transpose}; }

}  // namespace

void transpose(const float* source, std::int64_t sourceStep, std::int64_t rows, std::int64_t columns, float* target,
               std::int64_t targetStep) {
  if (std::min(rows, columns) < lanes) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column)
        target[column * targetStep + row] = source[row * sourceStep + column];
    }
    return;
  }
  // The last squares overlap those before them.
  for (std::int64_t nextRow = 0; nextRow < rows; nextRow += lanes) {
    const std::int64_t row = std::min(nextRow, rows - lanes);
    for (std::int64_t nextColumn = 0; nextColumn < columns; nextColumn += lanes) {
      const std::int64_t column = std::min(nextColumn, columns - lanes);
      transposeSquare(source + row * sourceStep + column, sourceStep, target + column * targetStep + row, targetStep);
    }
  }
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(copyRoutines);
Copies copies() { return HWY_DYNAMIC_DISPATCH(copyRoutines)(); }

}  // namespace lamina::detail::simd
#endif
