#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

#include <string>

namespace lamina::detail {

/// Reads a batch of channels-last images at positions that lie between their pixels, or beyond their edges.
class Warp {
 public:
  /// With Keras' options for the interpolation and the filling.
  Warp(const Shape& images, const Config& options);

  /// Each pixel's position: a column of row numbers, and a row of column numbers.
  Tensor rows() const;
  Tensor columns() const;
  std::int64_t size(int axis) const { return shape_[axis].value(); }
  double centre(int axis) const { return static_cast<double>(size(axis) - 1) / 2; }

  /// The positions broadcast to (batch, height, width).
  Tensor read(const Tensor& images, const Tensor& row, const Tensor& column) const;

 private:
  Tensor inside(const Tensor& position, int axis) const;
  Tensor pixels(const Tensor& images, const Tensor& row, const Tensor& column) const;

  Shape shape_;
  std::string fillMode_;
  float fillValue_;
  Interpolation interpolation_;
};

}  // namespace lamina::detail
