#include <lamina/core/ops/resample.hpp>

#include "core/fail.hpp"
#include "core/spatial_axes.hpp"
#include "ops/rules.hpp"

namespace lamina::ops {

using namespace detail;

namespace {

Tensor pool(op::Pool::Kind kind, const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options) {
  const int rank = spatialRank(x.shape());
  if (options.padding != Padding::Valid && options.padding != Padding::Same) {
    fail<ValueError>("a pool's padding is valid or same, but got {}", toString(options.padding));
  }
  const Tensor input = toChannelsLast(toFloat(x), options.dataFormat);
  const std::vector<int> sizes = poolSize.expand(rank, "poolSize");
  const std::vector<int> strides = options.strides.empty() ? sizes : options.strides.expand(rank, "strides");
  const op::Window window = makeWindow(input.shape(), sizes, strides, std::vector<int>(rank, 1), options.padding);
  const Shape shape = windowedShape(input.shape(), window);
  return fromChannelsLast(apply(op::Pool{kind, window}, {input}, {shape}), options.dataFormat);
}

}  // namespace

Tensor maxPool(const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options) {
  return pool(op::Pool::Kind::Max, x, poolSize, options);
}

Tensor averagePool(const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options) {
  return pool(op::Pool::Kind::Average, x, poolSize, options);
}

Tensor resize(const Tensor& x, const Shape& sizes, const ResizeOpOptions& options) {
  const int rank = spatialRank(x.shape());
  const auto refuse = [&] { fail<ShapeError>("cannot resize {} to the spatial sizes {}", x.shape(), sizes); };
  if (sizes.rank() != rank) refuse();
  if (!options.halfPixelCenters && options.interpolation > Interpolation::Bilinear) {
    fail<ValueError>("{} interpolation needs halfPixelCenters", toString(options.interpolation));
  }
  Tensor result = toChannelsLast(toFloat(x), options.dataFormat);
  for (int axis = rank; axis >= 1; --axis) {
    const Dim size = sizes[axis - 1];
    if (size.valueOr(1) < 1 || result.shape()[axis] == 0) refuse();
    if (size == result.shape()[axis]) continue;
    result = apply(op::Resize{axis, size, options.interpolation, options.halfPixelCenters}, {result},
                   {result.shape().with(axis, size)});
  }
  return fromChannelsLast(result, options.dataFormat);
}

}  // namespace lamina::ops
