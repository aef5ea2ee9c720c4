// The depthwise convolution, and the separable one that starts with it.
#include "convolution/convolution.hpp"

namespace lamina::detail {
namespace {

template <class Options>
void describeDepthwise(Fields& fields, Options& options) {
  fields("depth_multiplier", options.depthMultiplier);
  fields.weight("depthwise", options.depthwiseInitializer, options.depthwiseRegularizer, options.depthwiseConstraint);
}

template <class Options>
WeightOptions depthwiseOptions(const Options& options) {
  return learned(options.depthwiseInitializer, options.depthwiseRegularizer, options.depthwiseConstraint);
}

}  // namespace

template <>
struct ConvolutionKind<DepthwiseConvOptions> {
  using Settings = ConvolutionSettings<DepthwiseConvOptions>;

  static std::string className(const Settings& layer) { return fmt::format("DepthwiseConv{}D", layer.rank); }

  static void describe(Settings& layer, Fields& fields) { describeDepthwise(fields, layer.options); }

  static void addWeights(const Settings& layer, const Shape& input, Builder& builder) {
    const Dim channels = input[channelAxis(layer.options.dataFormat)];
    builder.addWeight("kernel", kernelShape(layer.kernelSize, channels, layer.options.depthMultiplier),
                      depthwiseOptions(layer.options));
    addBiasWeight(layer.options, {channels * layer.options.depthMultiplier}, builder);
  }

  static Tensor transform(const Settings& layer, const Tensor& x, Context& context) {
    return withBias(layer.options, ops::depthwiseConv(x, context.weight("kernel"), opOptions(layer.options)), context);
  }
};

template <>
struct ConvolutionKind<SeparableConvOptions> {
  using Settings = ConvolutionSettings<SeparableConvOptions>;

  static std::string className(const Settings& layer) { return fmt::format("SeparableConv{}D", layer.rank); }

  static void describe(Settings& layer, Fields& fields) {
    describeDepthwise(fields, layer.options);
    fields.weight("pointwise", layer.options.pointwiseInitializer, layer.options.pointwiseRegularizer,
                  layer.options.pointwiseConstraint);
  }

  static void addWeights(const Settings& layer, const Shape& input, Builder& builder) {
    const Dim channels = input[channelAxis(layer.options.dataFormat)];
    builder.addWeight("depthwise_kernel", kernelShape(layer.kernelSize, channels, layer.options.depthMultiplier),
                      depthwiseOptions(layer.options));
    Shape pointwise = kernelShape(layer.kernelSize, channels * layer.options.depthMultiplier, layer.filters);
    for (int axis = 0; axis < layer.rank; ++axis) pointwise[axis] = 1;
    builder.addWeight("pointwise_kernel", pointwise,
                      learned(layer.options.pointwiseInitializer, layer.options.pointwiseRegularizer,
                              layer.options.pointwiseConstraint));
    addBiasWeight(layer.options, {layer.filters}, builder);
  }

  static Tensor transform(const Settings& layer, const Tensor& x, Context& context) {
    const Tensor filtered = ops::depthwiseConv(x, context.weight("depthwise_kernel"), opOptions(layer.options));
    const Tensor mixed =
        ops::conv(filtered, context.weight("pointwise_kernel"), {.dataFormat = layer.options.dataFormat});
    return withBias(layer.options, mixed, context);
  }
};

template class Convolution<DepthwiseConvOptions>;
template class Convolution<SeparableConvOptions>;

}  // namespace lamina::detail
