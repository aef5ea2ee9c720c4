#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// Fills the first `count` columns of a panel from a matrix with any steps.
void gatherPanel(const PanelRows& rows, const float* source, std::int64_t count, float* target) {
  if (rows.rowStep == 1) return transpose(source, rows.columnStep, count, rows.rows, target, panelWidth);
  for (std::int64_t row = 0; row < rows.rows; ++row, source += rows.rowStep, target += panelWidth) {
    std::int64_t lane = 0;
    for (; rows.columnStep == 1 && lane < count; lane += lanes)
      store(loadFirst(source + lane, count - lane), target + lane);
    for (; lane < count; ++lane) target[lane] = source[lane * rows.columnStep];
  }
}

void pack(const PanelRows& rows) {
  const std::int64_t ahead = rows.rows * rows.rowStep * 4;  // to the next band
  for (std::int64_t column = 0; column < rows.columns; column += panelWidth) {
    const float* source = rows.source + column * rows.columnStep;
    float* target = rows.target + column / panelWidth * rows.panelSize;
    const std::int64_t count = std::min(panelWidth, rows.columns - column);
    if (count < panelWidth) std::fill_n(target, rows.rows * panelWidth, 0.0F);
    if (rows.columnStep == 1 && count == panelWidth) {
      for (std::int64_t row = 0; row < rows.rows; ++row) {
        LAMINA_UNROLLED
        for (std::int64_t lane = 0; lane < panelWidth; lane += lanes) {
          cpu::prefetch(source + row * rows.rowStep + lane, ahead);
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
