// The ordinary convolution and its transpose.
#include "convolution/convolution.hpp"

namespace lamina::detail {

template <>
struct ConvolutionKind<ConvOptions> {
  using Settings = ConvolutionSettings<ConvOptions>;

  static std::string className(const Settings& layer) { return fmt::format("Conv{}D", layer.rank); }

  static void describe(Settings& layer, Fields& fields) {
    fields("groups", layer.options.groups);
    fields.weight("kernel", layer.options.kernelInitializer, layer.options.kernelRegularizer,
                  layer.options.kernelConstraint);
  }

  static void addWeights(const Settings& layer, const Shape& input, Builder& builder) {
    const Dim channels = input[channelAxis(layer.options.dataFormat)];
    if (channels.valueOr(0) % layer.options.groups != 0) {
      fail<ShapeError>("the {} channels of the input {} cannot be divided into {} groups", channels, input,
                       layer.options.groups);
    }
    builder.addWeight("kernel", kernelShape(layer.kernelSize, channels / layer.options.groups, layer.filters),
                      kernelOptions(layer.options));
    addBiasWeight(layer.options, {layer.filters}, builder);
  }

  static Tensor transform(const Settings& layer, const Tensor& x, Context& context) {
    const Tensor kernel = context.weight("kernel");
    checkSize(x.shape(), channelAxis(layer.options.dataFormat), kernel.shape()[-2] * layer.options.groups);
    return withBias(layer.options, ops::conv(x, kernel, opOptions(layer.options)), context);
  }
};

template <>
struct ConvolutionKind<ConvTransposeOptions> {
  using Settings = ConvolutionSettings<ConvTransposeOptions>;

  static std::string className(const Settings& layer) { return fmt::format("Conv{}DTranspose", layer.rank); }

  static void describe(Settings& layer, Fields& fields) {
    fields("output_padding", layer.options.outputPadding);
    fields.weight("kernel", layer.options.kernelInitializer, layer.options.kernelRegularizer,
                  layer.options.kernelConstraint);
  }

  static void addWeights(const Settings& layer, const Shape& input, Builder& builder) {
    builder.addWeight("kernel",
                      kernelShape(layer.kernelSize, layer.filters, input[channelAxis(layer.options.dataFormat)]),
                      kernelOptions(layer.options));
    addBiasWeight(layer.options, {layer.filters}, builder);
  }

  static Tensor transform(const Settings& layer, const Tensor& x, Context& context) {
    const ConvTransposeOpOptions options{layer.options.strides, layer.options.padding, layer.options.outputPadding,
                                         layer.options.dataFormat, layer.options.dilationRate};
    return withBias(layer.options, ops::convTranspose(x, context.weight("kernel"), options), context);
  }
};

template class Convolution<ConvOptions>;
template class Convolution<ConvTransposeOptions>;

}  // namespace lamina::detail
