#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/spatial_axes.hpp"
#include "ops/rules.hpp"

namespace lamina::ops {

using namespace detail;

namespace {

/// Windows that overlap much are pooled an axis at a time. With the last axis first, a tie has the same winner.
std::vector<op::Window> inCheapestParts(const op::Window& window) {
  std::vector<op::Window> parts;
  double whole = 1;
  double apart = 0;
  double outputs = 1;  // of a part, for each of the result
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    (*parts.emplace(parts.begin(), window.size()))[axis] = window[axis];
    whole *= window[axis].size;
    apart += outputs * (window[axis].size + 4);
    outputs *= window[axis].stride;
  }
  return apart < whole ? parts : std::vector<op::Window>{window};
}

Tensor pool(op::Pool::Kind kind, const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options) {
  const int rank = spatialRank(x.shape());
  if (options.padding != Padding::Valid && options.padding != Padding::Same && options.padding != Padding::TheanoSame) {
    fail<ValueError>("a pool's padding is valid or same, but got {}", toString(options.padding));
  }
  const Tensor input = toChannelsLast(toFloat(x), options.dataFormat);
  const std::vector<int> sizes = poolSize.expand(rank, "poolSize");
  const std::vector<int> strides = options.strides.empty() ? sizes : options.strides.expand(rank, "strides");
  op::Window window = makeWindow(input.shape(), sizes, strides, std::vector<int>(rank, 1), options.padding);
  for (op::WindowAxis& along : window) {
    if (options.padding != Padding::TheanoSame) break;
    along.padding.before = paddingAmount(theanoPoolMargin(along.size));
    along.padding.after = along.size - 1 - along.padding.before;
  }
  windowedShape(input.shape(), window);  // so that an error tells of the whole window
  Tensor pooled = input;
  for (const op::Window& part : inCheapestParts(window)) {
    pooled = apply(op::Pool{kind, part}, {pooled}, {windowedShape(pooled.shape(), part)});
  }
  return fromChannelsLast(pooled, options.dataFormat);
}

/// Window i runs from floor(i * size / count) to ceil((i + 1) * size / count).
Tensor poolAxisTo(op::Pool::Kind kind, const Tensor& x, int axis, std::int64_t count) {
  const std::int64_t size = x.shape()[axis].valueOr(count);
  if (size == 0) fail<ShapeError>("cannot pool the empty axis {} of {}", axis, x.shape());
  const Tensor numbers = expandDims(cast(arange(count), DType::Int64), -1);
  const Tensor starts = floorDivide(numbers * size, count);
  const Tensor ends = -floorDivide(-(numbers + 1) * size, count);
  const Tensor reach = starts + arange(Dim(size / count) + (size % count == 0 ? 0 : 2));
  const Tensor windows = take(x, minimum(reach, ends - 1), axis);
  if (kind == op::Pool::Kind::Max) return max(windows, {axis + 1});
  Tensor shares = less(reach, ends) / (ends - starts);
  while (shares.rank() < windows.rank() - axis) shares = expandDims(shares, -1);
  return sum(windows * shares, {axis + 1});
}

Tensor adaptivePool(op::Pool::Kind kind, const Tensor& x, const Sizes& outputSize, DataFormat format) {
  const std::vector<int> counts = outputSize.expand(spatialRank(x.shape()), "outputSize");
  Tensor result = toFloat(x);
  for (int axis = 0; axis < std::ssize(counts); ++axis) {
    result = poolAxisTo(kind, result, firstSpatialAxis(format) + axis, counts[axis]);
  }
  return result;
}

}  // namespace

Tensor adaptiveMaxPool(const Tensor& x, const Sizes& outputSize, DataFormat dataFormat) {
  return adaptivePool(op::Pool::Kind::Max, x, outputSize, dataFormat);
}

Tensor adaptiveAveragePool(const Tensor& x, const Sizes& outputSize, DataFormat dataFormat) {
  return adaptivePool(op::Pool::Kind::Average, x, outputSize, dataFormat);
}

Tensor maxPool(const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options) {
  return pool(op::Pool::Kind::Max, x, poolSize, options);
}

Tensor averagePool(const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options) {
  return pool(op::Pool::Kind::Average, x, poolSize, options);
}

Tensor extractPatches(const Tensor& x, const Sizes& size, const ExtractPatchesOptions& options) {
  const int rank = spatialRank(x.shape());
  const Tensor input = toChannelsLast(x, options.dataFormat);
  const std::vector<int> sizes = size.expand(rank, "size");
  const op::Window window =
      makeWindow(input.shape(), sizes, options.strides.empty() ? sizes : options.strides.expand(rank, "strides"),
                 options.dilationRate.expand(rank, "dilationRate"), options.padding);
  const Shape grid = windowedShape(input.shape(), window);
  std::vector<Margin> margins;
  for (const op::WindowAxis& along : window) margins.push_back(along.padding);

  // From the last spatial axis back, each becomes one of windows, and its taps join the channels.
  Tensor patches = spatialPadding(input, margins);
  for (int axis = rank; axis >= 1; --axis) {
    const op::WindowAxis& along = window[axis - 1];
    const Tensor taps = expandDims(arange(grid[axis]), -1) * along.stride + arange(along.size) * along.dilation;
    patches = moveAxis(take(patches, taps, axis), axis + 1, -2);
    patches = reshape(patches, patches.shape().slice(0, -2) + Shape{patches.shape().slice(-2).product()});
  }
  return fromChannelsLast(patches, options.dataFormat);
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
    const bool blurs =
        options.interpolation == Interpolation::Gaussian || options.interpolation == Interpolation::MitchellCubic;
    if (size == result.shape()[axis] && !blurs) continue;
    result = apply(op::Resize{axis, size, options.interpolation, options.halfPixelCenters, options.antialias}, {result},
                   {result.shape().with(axis, size)});
  }
  return fromChannelsLast(result, options.dataFormat);
}

}  // namespace lamina::ops
