#include "convolution/convolution.hpp"

namespace lamina::detail {
namespace {

/// The window at each position of a channels-last input, as channels: (batch, positions..., taps * channels).
Tensor gatherWindows(Tensor x, const std::vector<int>& sizes, const std::vector<int>& strides) {
  for (int axis = static_cast<int>(sizes.size()) - 1; axis >= 0; --axis) {
    const std::int64_t span =
        (windowCount(x.shape()[axis + 1], sizes[axis], strides[axis], axis).value() - 1) * strides[axis] + 1;
    Tensors taps;
    for (int tap = 0; tap < sizes[axis]; ++tap) {
      taps.push_back(ops::sliceAxis(x, axis + 1, {tap, tap + span, strides[axis]}));
    }
    x = ops::concatenate(taps, -1);
  }
  return x;
}

}  // namespace

template <>
struct ConvolutionKind<LocallyConnectedOptions> {
  using Settings = ConvolutionSettings<LocallyConnectedOptions>;

  static std::string className(const Settings& layer) { return fmt::format("LocallyConnected{}D", layer.rank); }

  static void describe(Settings& layer, Fields& fields) {
    fields.weight("kernel", layer.options.kernelInitializer, layer.options.kernelRegularizer,
                  layer.options.kernelConstraint);
  }

  static void addWeights(const Settings& layer, const Shape& input, Builder& builder) {
    if (layer.options.padding != Padding::Valid) throw ValueError("padding must be valid, but got same");
    Shape positions = spatialSizes(input, layer.options.dataFormat);
    for (int axis = 0; axis < layer.rank; ++axis) {
      positions[axis] =
          windowCount(positions[axis], layer.kernelSize.values()[axis], layer.options.strides.values()[axis], axis);
    }
    const Dim windowSize = kernelShape(layer.kernelSize, input[channelAxis(layer.options.dataFormat)], 1).product();
    builder.addWeight("kernel", {positions.product(), windowSize, layer.filters}, kernelOptions(layer.options));
    addBiasWeight(layer.options, positions + Shape{layer.filters}, builder);
  }

  static Tensor transform(const Settings& layer, const Tensor& x, Context& context) {
    const DataFormat format = layer.options.dataFormat;
    const Tensor kernel = context.weight("kernel");
    const Tensor input = toChannelsLast(x, format);
    Tensor windows = gatherWindows(input, layer.kernelSize.values(), layer.options.strides.values());
    const Dim batch = x.shape()[0];
    const Shape positions = windows.shape().slice(1, -1);
    const Shape matrices{batch, positions.product(), windows.shape().back()};
    checkBuiltFor(x.shape(), matrices.slice(1) + Shape{layer.filters}, kernel.shape());

    // With channels first, Keras orders each window by channel, and reads the bias' elements as if by filter.
    if (format == DataFormat::ChannelsFirst) {
      const Dim channels = input.shape().back();
      windows = ops::moveAxis(ops::reshape(windows, {batch, matrices[1], matrices[2] / channels, channels}), -1, -2);
    }
    const Tensor products =
        ops::moveAxis(ops::matmul(ops::moveAxis(ops::reshape(windows, matrices), 1, 0), kernel), 0, 1);
    const Tensor y = fromChannelsLast(ops::reshape(products, Shape{batch} + positions + Shape{layer.filters}), format);
    return layer.options.useBias ? y + ops::reshape(context.weight("bias"), y.shape().slice(1)) : y;
  }
};

template class Convolution<LocallyConnectedOptions>;

}  // namespace lamina::detail
