#include <lamina/core/ops/layout.hpp>
#include <lamina/core/ops/linear.hpp>

#include "core/fail.hpp"
#include "core/spatial_axes.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::ops {

using namespace detail;

namespace {

/// The kernel's size along each spatial axis of x.
std::vector<int> kernelSizes(const Tensor& x, const Tensor& kernel) {
  const int rank = spatialRank(x.shape());
  const auto usable = [](Dim size) { return size.valueOr(0) > 0 && std::in_range<int>(size.value()); };
  if (kernel.rank() != x.rank() || !std::ranges::all_of(kernel.shape(), usable)) {
    fail<ShapeError>("the input {} needs a kernel of rank {} with positive sizes, but got {}", x.shape(), x.rank(),
                     kernel.shape());
  }
  std::vector<int> sizes(rank);
  for (int axis = 0; axis < rank; ++axis) sizes[axis] = static_cast<int>(kernel.shape()[axis].value());
  return sizes;
}

void checkChannels(const Tensor& input, const Tensor& kernel, int kernelAxis) {
  if (!input.shape().back().isCompatibleWith(kernel.shape()[kernelAxis])) {
    fail<ShapeError>("the kernel {} needs {} channels, but got {}", kernel.shape(), kernel.shape()[kernelAxis],
                     input.shape().back());
  }
}

/// How much Keras cuts off each end of the full transposed convolution.
Margin transposeCrop(const op::WindowAxis& along, Padding padding, std::optional<int> outputPadding) {
  const std::int64_t extent = along.extent();
  if (padding == Padding::TheanoSame) {
    if (extent % 2 == 0) throw ValueError("Theano's same padding needs a transposed convolution of odd size");
    const std::int64_t half = theanoConvolutionMargin(extent);
    return {paddingAmount(half), paddingAmount(half - outputPadding.value_or(along.stride - 1))};
  }
  std::int64_t total = 0;
  if (padding == Padding::Same) {
    total = outputPadding ? extent - extent % 2 - *outputPadding : extent - along.stride;
  } else {
    total = outputPadding ? -*outputPadding : std::min<std::int64_t>(extent - along.stride, 0);
  }
  const std::int64_t before = std::max<std::int64_t>(total, 0) / 2;
  return {paddingAmount(before), paddingAmount(total - before)};
}

}  // namespace

Tensor matmul(const Tensor& left, const Tensor& right) {
  if (right.rank() == 1) return squeeze(matmul(left, expandDims(right, -1)), -1);
  if (left.rank() == 1) return squeeze(matmul(expandDims(left, 0), right), -2);
  const Shape& a = left.shape();
  const Shape& b = right.shape();
  if (a.rank() == 0 || b.rank() == 0 || !a.back().isCompatibleWith(b[-2])) {
    fail<ShapeError>("cannot multiply matrices of shapes {} and {}", a, b);
  }
  const Shape shape = broadcastShapes(a.slice(0, -2), b.slice(0, -2)) + Shape{a[-2], b.back()};
  return apply(op::MatMul{}, {toFloat(left), toFloat(right)}, {shape});
}

Tensor conv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options) {
  const std::vector<int> sizes = kernelSizes(x, kernel);
  const int rank = spatialRank(x.shape());
  const Tensor input = toChannelsLast(toFloat(x), options.dataFormat);
  const std::int64_t groupWidth = kernel.shape()[-2].value();
  const std::int64_t channels = input.shape().back().valueOr(groupWidth);
  if (channels == 0 || channels % groupWidth != 0 || kernel.shape().back().value() % (channels / groupWidth) != 0) {
    fail<ShapeError>("the kernel {} does not fit an input with {} channels", kernel.shape(), channels);
  }
  op::Window window = makeWindow(input.shape(), sizes, options.strides.expand(rank, "strides"),
                                 options.dilationRate.expand(rank, "dilationRate"), options.padding);
  const std::vector<Margin> margins = options.explicitPadding.expand(rank, "explicitPadding");
  for (int axis = 0; axis < rank; ++axis) {
    if (margins[axis] == Margin{}) continue;
    if (options.padding != Padding::Explicit) throw ValueError("explicitPadding needs Padding::Explicit");
    window[axis].padding = margins[axis];
  }
  const Shape shape = windowedShape(input.shape(), window).with(-1, kernel.shape().back());
  return fromChannelsLast(apply(op::Conv{window}, {input, toFloat(kernel)}, {shape}), options.dataFormat);
}

Tensor depthwiseConv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options) {
  kernelSizes(x, kernel);
  const Tensor input = toChannelsLast(x, options.dataFormat);
  checkChannels(input, kernel, -2);
  // With each channel repeated for its filters, every group has one input and one output, which vectorises best.
  const Tensor repeated = repeat(input, static_cast<int>(kernel.shape().back().value()), -1);
  ConvOpOptions channelsLast = options;
  channelsLast.dataFormat = DataFormat::ChannelsLast;
  const Tensor grouped = reshape(kernel, kernel.shape().slice(0, -2) + Shape{1, -1});
  return fromChannelsLast(conv(repeated, grouped, channelsLast), options.dataFormat);
}

Tensor convTranspose(const Tensor& x, const Tensor& kernel, const ConvTransposeOpOptions& options) {
  const std::vector<int> sizes = kernelSizes(x, kernel);
  const int rank = spatialRank(x.shape());
  if (options.padding != Padding::Valid && options.padding != Padding::Same && options.padding != Padding::TheanoSame) {
    fail<ValueError>("a transposed convolution's padding is valid or same, but got {}", toString(options.padding));
  }
  const Tensor input = toChannelsLast(toFloat(x), options.dataFormat);
  checkChannels(input, kernel, -1);
  op::Window window = makeWindow(input.shape(), sizes, options.strides.expand(rank, "strides"),
                                 options.dilationRate.expand(rank, "dilationRate"), Padding::Valid);
  Shape shape = input.shape().with(-1, kernel.shape()[-2]);
  for (int axis = 0; axis < rank; ++axis) {
    op::WindowAxis& along = window[axis];
    std::optional<int> outputPadding;
    if (!options.outputPadding.empty()) outputPadding = options.outputPadding.expand(rank, "outputPadding", 0)[axis];
    along.padding = transposeCrop(along, options.padding, outputPadding);
    const Dim size = (shape[axis + 1] - 1) * along.stride + along.extent() - along.padding.before - along.padding.after;
    if (shape[axis + 1] == 0 || size.valueOr(1) < 1) fail<ShapeError>("the input {} gives an empty output", x.shape());
    shape[axis + 1] = size;
  }
  return fromChannelsLast(apply(op::ConvTranspose{window}, {input, toFloat(kernel)}, {shape}), options.dataFormat);
}

}  // namespace lamina::ops
