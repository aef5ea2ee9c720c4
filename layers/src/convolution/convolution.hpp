// What the kinds of convolution share. Each kind's file defines the rest, and instantiates the class.
#pragma once

#include <lamina/core/ops.hpp>
#include <lamina/layers/convolution.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"

#include <algorithm>

namespace lamina::detail {

/// Has `className`, `describe`, `addWeights` and `transform`, each of which takes the layer's settings first.
template <class Options>
struct ConvolutionKind;

template <class Options>
void normalize(ConvolutionSettings<Options>& layer) {
  Options& options = layer.options;
  checkPositive(layer.filters, "filters");
  layer.kernelSize = layer.kernelSize.expand(layer.rank, "kernel_size");
  options.strides = options.strides.expand(layer.rank, "strides");
  if constexpr (requires { options.dilationRate; }) {
    options.dilationRate = options.dilationRate.expand(layer.rank, "dilation_rate");
  }
  if constexpr (requires { options.depthMultiplier; }) checkPositive(options.depthMultiplier, "depth_multiplier");
  if constexpr (requires { options.groups; }) {
    if (layer.filters % checkPositive(options.groups, "groups") != 0) {
      fail<ValueError>("{} filters cannot be divided into {} groups", layer.filters, options.groups);
    }
  }
  if constexpr (requires { options.outputPadding; }) {
    if (!options.outputPadding.empty()) {
      options.outputPadding = options.outputPadding.expand(layer.rank, "output_padding", 0);
    }
  }
  const bool mayBeCausal =
      layer.rank == 1 && (std::same_as<Options, ConvOptions> || std::same_as<Options, SeparableConvOptions>);
  if (options.padding == Padding::Explicit || (options.padding == Padding::Causal && !mayBeCausal)) {
    fail<ValueError>("padding must be valid or same{}, but got {}", mayBeCausal ? " or causal" : "",
                     lamina::toString(options.padding));
  }
}

template <class Options>
Convolution<Options>::Convolution(int rank, int filters, Sizes kernelSize, const Options& options)
    : UnaryLayer(options.name, options.trainable), settings_{rank, filters, std::move(kernelSize), options} {
  normalize(settings_);
}

template <class Options>
std::string Convolution<Options>::className() const {
  return ConvolutionKind<Options>::className(settings_);
}

template <class Options>
void Convolution<Options>::describe(Fields& fields) {
  Options& options = settings_.options;
  if constexpr (!std::same_as<Options, DepthwiseConvOptions>) fields.required("filters", settings_.filters);
  fields.required("kernel_size", settings_.kernelSize);
  fields("strides", options.strides);
  fields("padding", options.padding);
  fields("data_format", options.dataFormat);
  if constexpr (requires { options.dilationRate; }) fields("dilation_rate", options.dilationRate);
  ConvolutionKind<Options>::describe(settings_, fields);
  fields.biasAndActivation(options);
  normalize(settings_);
}

template <class Options>
void Convolution<Options>::checkInput(const Shape& input) const {
  checkRank(input, settings_.rank + 2);
}

template <class Options>
void Convolution<Options>::addWeights(const Shape& input, Builder& builder) const {
  ConvolutionKind<Options>::addWeights(settings_, input, builder);
}

template <class Options>
Tensor Convolution<Options>::transform(const Tensor& x, Context& context) const {
  return ConvolutionKind<Options>::transform(settings_, x, context);
}

inline Shape kernelShape(const Sizes& kernelSize, Dim inputs, Dim outputs) {
  Shape shape;
  for (const int size : kernelSize.values()) shape.append(size);
  return shape + Shape{inputs, outputs};
}

template <class Options>
ConvOpOptions opOptions(const Options& options) {
  return {options.strides, options.padding, options.dataFormat, options.dilationRate};
}

template <class Options>
void addBiasWeight(const Options& options, const Shape& shape, Builder& builder) {
  if (options.useBias) builder.addWeight("bias", shape, biasOptions(options));
}

template <class Options>
Tensor withBias(const Options& options, const Tensor& y, const Context& context) {
  if (!options.useBias) return y;
  return fromChannelsLast(toChannelsLast(y, options.dataFormat) + context.weight("bias"), options.dataFormat);
}

}  // namespace lamina::detail
