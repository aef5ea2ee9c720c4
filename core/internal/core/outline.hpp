#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace lamina::detail {

/// Records ops as a Trace does, but only to measure them. So it also takes tensors that are bare types, and needs no
/// weights.
class Outline {
 public:
  Outline();

  Tensor input(const TensorType& type);

  /// How many ops and inputs it has recorded.
  int size() const;

  /// Two for each multiply-add in the products and convolutions since the last call. NaN if a size in one is None.
  double takeFlops();

  /// The longest stretch of an input's axis, away from its ends, that one element of `output` depends on. Nothing if
  /// it may depend on all of it.
  std::optional<std::int64_t> receptiveField(const Tensor& input, int axis, const Tensor& output) const;
  /// The axis of `output`, if it has one, on which each position depends on just that position of an axis of each of
  /// the `inputs`, and all in the same way.
  std::optional<int> axisKeepingPositions(const std::vector<std::pair<Tensor, int>>& inputs,
                                          const Tensor& output) const;

 private:
  std::shared_ptr<Graph> graph_;
  int counted_ = 0;
};

}  // namespace lamina::detail
