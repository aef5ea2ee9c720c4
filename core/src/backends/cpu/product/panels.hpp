#pragma once

#include "backends/cpu/product/geometry.hpp"

namespace lamina::detail::cpu {

/// A matrix where it lies.
struct MatrixView {
  const float* first;
  std::int64_t rowStep;
  std::int64_t columnStep = 1;

  MatrixView transposed() const { return {first, columnStep, rowStep}; }
};

/// The whole numbers [first, last).
struct Span {
  std::int64_t first;
  std::int64_t last;

  std::int64_t count() const { return last - first; }
  friend bool operator==(const Span&, const Span&) = default;
};

/// The right matrix of some products, packed as a kernel runs, for a kernel that shares out its own work.
class Panels {
 public:
  /// Where a product goes. Its rows are `rowStep` apart.
  struct Target {
    float* first;
    std::int64_t rowStep;
    bool isAddedTo = false;
  };

  static std::int64_t floatsFor(const simd::Products& routines, std::int64_t depth, std::int64_t columns) {
    return depth * divideRoundingUp(columns, routines.panelWidth) * routines.panelWidth;
  }

  Panels(const simd::Products& routines, MatrixView source, std::int64_t depth, std::int64_t columns, float* memory);

  /// Computes some `rows` and `columns` of left × this, with just some of the `depths`. The columns start with a panel.
  /// Unless its rows are contiguous, `left` is at most a PixelGrid's block deep.
  void multiply(MatrixView left, Span rows, Span depths, Span columns, const Target& target) const;

 private:
  const simd::Products* routines_;
  const float* panels_;
  std::int64_t depth_;
};

}  // namespace lamina::detail::cpu
