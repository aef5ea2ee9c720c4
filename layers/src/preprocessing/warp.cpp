#include "preprocessing/warp.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

namespace lamina::detail {

Warp::Warp(const Shape& images, const Config& options)
    : shape_(images),
      fillMode_(options.get<std::string>("fill_mode", "reflect")),
      fillValue_(options.get("fill_value", 0.0F)),
      interpolation_(parseInterpolation(options.get<std::string>("interpolation", "bilinear"))) {
  if (interpolation_ > Interpolation::Bilinear) throw ValueError("interpolation must be nearest or bilinear");
}

Tensor Warp::rows() const { return ops::expandDims(ops::arange(size(1)), -1) * 1.0F; }
Tensor Warp::columns() const { return ops::arange(size(2)) * 1.0F; }

Tensor Warp::read(const Tensor& images, const Tensor& row, const Tensor& column) const {
  // TensorFlow rounds a half away from zero.
  const auto nearest = [](const Tensor& position) {
    return ops::sign(position) * ops::floor(ops::abs(position) + 0.5F);
  };
  if (interpolation_ == Interpolation::Nearest) return pixels(images, nearest(row), nearest(column));
  const Tensor top = ops::floor(row);
  const Tensor left = ops::floor(column);
  const auto blend = [](const Tensor& first, const Tensor& second, const Tensor& share) {
    return first + (second - first) * ops::expandDims(share, -1);
  };
  const auto along = [&](const Tensor& line) {
    return blend(pixels(images, line, left), pixels(images, line, left + 1), column - left);
  };
  return blend(along(top), along(top + 1), row - top);
}

Tensor Warp::inside(const Tensor& position, int axis) const {
  const Tensor index = ops::cast(position, DType::Int64);
  const std::int64_t last = size(axis) - 1;
  if (fillMode_ == "wrap") return ops::mod(index, size(axis));
  if (fillMode_ == "mirror") return last - ops::abs(ops::mod(index, 2 * last) - last);
  if (fillMode_ == "reflect") {
    const Tensor folded = ops::mod(index, 2 * size(axis));
    return ops::minimum(folded, 2 * size(axis) - 1 - folded);
  }
  if (fillMode_ != "nearest" && fillMode_ != "constant") {
    fail<ValueError>("fill_mode must be reflect, wrap, constant or nearest, but got {}", quote(fillMode_));
  }
  return ops::minimum(ops::maximum(index, 0), last);
}

Tensor Warp::pixels(const Tensor& images, const Tensor& row, const Tensor& column) const {
  const Tensor image = ops::reshape(ops::arange(size(0)), {size(0), 1, 1});
  const Tensor y = inside(row, 1);
  const Tensor x = inside(column, 2);
  Tensor found = ops::take(ops::reshape(images, {-1, size(3)}), (y + image * size(1)) * size(2) + x);
  if (fillMode_ != "constant") return found;
  return ops::where(ops::expandDims(ops::logicalAnd(ops::equal(y, row), ops::equal(x, column)), -1), found, fillValue_);
}

}  // namespace lamina::detail
