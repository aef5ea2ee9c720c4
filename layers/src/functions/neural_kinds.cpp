// What layers compute, with their weights as operands.
#include "engine/statistics.hpp"
#include "functions/kinds.hpp"

namespace lamina::detail::kinds {
namespace {

using MaybeTensor = std::optional<Tensor>;

template <Tensor (*Convolve)(const Tensor&, const Tensor&, const ConvOpOptions&)>
Tensor convolve(const Tensor& x, const Tensor& kernel, const Integers& strides, Padding padding, DataFormat format,
                const Integers& dilations) {
  return Convolve(x, kernel, {strides, padding, format, dilations});
}

Tensor convolveSeparably(const Tensor& x, const Tensor& depthwise, const Tensor& pointwise, const Integers& strides,
                         Padding padding, DataFormat format, const Integers& dilations) {
  return ops::conv(ops::depthwiseConv(x, depthwise, {strides, padding, format, dilations}), pointwise,
                   {.dataFormat = format});
}

template <Tensor (*Pool)(const Tensor&, const Sizes&, const PoolOpOptions&)>
Tensor pool(const Tensor& x, const Integers& size, const Integers& strides, Padding padding, DataFormat format) {
  return Pool(x, size, {strides, padding, format});
}

template <Tensor (*Pool)(const Tensor&, const Sizes&, DataFormat)>
Tensor poolTo(const Tensor& x, const Integers& size, DataFormat format) {
  return Pool(x, size, format);
}

Tensor attendByProducts(const Tensor& query, const Tensor& key, const Tensor& value, const MaybeTensor& bias,
                        const MaybeTensor& mask, std::optional<float> scale, bool isCausal, bool /*flash*/) {
  return ops::dotProductAttention(query, key, value, {bias, mask, scale, isCausal});
}

Tensor normalizeBatch(const Tensor& x, const Tensor& mean, const Tensor& variance, const MaybeTensor& offset,
                      const MaybeTensor& scale, int axis, float epsilon) {
  const auto aligned = [&](const Tensor& weight) { return ops::reshape(weight, keepingOnly(x.shape(), {axis})); };
  Tensor y = (x - aligned(mean)) * aligned(ops::rsqrt(variance + epsilon));
  if (scale) y = y * aligned(*scale);
  return offset ? y + aligned(*offset) : y;
}

Tensor normalizeLayer(const Tensor& x, const MaybeTensor& gamma, const MaybeTensor& beta, const Integers& axes,
                      float epsilon) {
  return ops::layerNormalization(checkedFloats(x), {gamma, beta, axes, epsilon});
}

/// Keras lets this scale broadcast, whatever the axes.
Tensor normalizeRootMeanSquare(const Tensor& x, const MaybeTensor& scale, const Integers& axes, float epsilon) {
  const Tensor y = ops::rmsNormalization(checkedFloats(x), {.axes = axes, .epsilon = epsilon});
  return scale ? y * *scale : y;
}

}  // namespace

Kinds neuralKinds() {
  const Parameter padding{"padding", "valid"};
  const Parameter format{"data_format", "channels_last"};
  const Parameters ofConvolution{{"strides", 1}, padding, format, {"dilation_rate", 1}};
  const Parameters ofPool{"pool_size", "strides", padding, format};
  const Parameters ofNormalization{{"axis", -1}, {"epsilon", 1e-7}};
  return {
      kind("Conv", "nn", {"inputs", "kernel"}, ofConvolution, convolve<ops::conv>),
      kind("DepthwiseConv", "nn", {"inputs", "kernel"}, ofConvolution, convolve<ops::depthwiseConv>),
      kind("SeparableConv", "nn", {"inputs", "depthwise_kernel", "pointwise_kernel"}, ofConvolution, convolveSeparably),
      kind("MaxPool", "nn", {"inputs"}, ofPool, pool<ops::maxPool>),
      kind("AveragePool", "nn", {"inputs"}, ofPool, pool<ops::averagePool>),
      kind("AdaptiveMaxPool", "nn", {"inputs"}, {"output_size", format}, poolTo<ops::adaptiveMaxPool>),
      kind("AdaptiveAveragePool", "nn", {"inputs"}, {"output_size", format}, poolTo<ops::adaptiveAveragePool>),
      kind("DotProductAttention", "nn", {"query", "key", "value", "bias", "mask", "scale"},
           {{"is_causal", false}, {"flash_attention", false}}, attendByProducts),
      kind("BatchNorm", "nn", {"x", "mean", "variance", "offset", "scale"}, {"axis", {"epsilon", 1e-3}},
           normalizeBatch),
      kind("LayerNorm", "nn", {"x", "gamma", "beta"}, ofNormalization, normalizeLayer),
      kind("RMSNorm", "nn", {"x", "scale"}, ofNormalization, normalizeRootMeanSquare),
  };
}

}  // namespace lamina::detail::kinds
