#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// A square of `lanes` columns, each `step` from the last, becomes as many rows of a panel.
HWY_INLINE void transposeSquare(const float* source, std::int64_t step, float* target) {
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
  for (int at = 0; at < lanes; ++at) store(vectors[at], target + at * panelWidth);
}

/// Fills the first `count` columns of a panel from a matrix with any steps.
void gatherPanel(const PanelRows& rows, const float* source, std::int64_t count, float* target) {
  const std::int64_t squareRows = rows.rowStep == 1 ? rows.rows / lanes * lanes : 0;
  const std::int64_t squareColumns = count / lanes * lanes;
  for (std::int64_t lane = 0; lane < squareColumns; lane += lanes) {
    for (std::int64_t row = 0; row < squareRows; row += lanes) {
      transposeSquare(source + lane * rows.columnStep + row, rows.columnStep, target + row * panelWidth + lane);
    }
  }
  for (std::int64_t lane = 0; lane < count; ++lane) {
    for (std::int64_t row = lane < squareColumns ? squareRows : 0; row < rows.rows; ++row) {
      target[row * panelWidth + lane] = source[row * rows.rowStep + lane * rows.columnStep];
    }
  }
}

void pack(const PanelRows& rows) {
  for (std::int64_t column = 0; column < rows.columns; column += panelWidth) {
    const float* source = rows.source + column * rows.columnStep;
    float* target = rows.target + column / panelWidth * rows.panelSize;
    const std::int64_t count = std::min(panelWidth, rows.columns - column);
    if (count < panelWidth) std::fill_n(target, rows.rows * panelWidth, 0.0F);
    if (rows.columnStep == 1 && count == panelWidth) {
      for (std::int64_t row = 0; row < rows.rows; ++row) {
        LAMINA_UNROLLED
        for (std::int64_t lane = 0; lane < panelWidth; lane += lanes) {
          store(load(source + row * rows.rowStep + lane), target + row * panelWidth + lane);
        }
      }
    } else {
      gatherPanel(rows, source, count, target);
    }
    for (std::int64_t lane = 0; rows.scale != nullptr && lane < count; lane += lanes) {
      const Vector factors = loadFirst(rows.scale + column + lane, count - lane);
      for (std::int64_t at = lane; at < rows.rows * panelWidth; at += panelWidth) {
        store(hn::Mul(load(target + at), factors), target + at);
      }
    }
  }
}

Products productRoutines() { return {panelWidth, multiply<FloatMethod>, pack}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(productRoutines);
Products products() { return HWY_DYNAMIC_DISPATCH(productRoutines)(); }

}  // namespace lamina::detail::simd
#endif
