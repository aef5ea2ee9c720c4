#include <lamina/core/ops.hpp>
#include <lamina/layers/core.hpp>
#include <lamina/layers/hub/llama.hpp>
#include <lamina/layers/regularization.hpp>

#include "core/attention.hpp"
#include "core/normalization.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "hub/parts.hpp"
#include "layers/decoding.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lamina::hub {

using namespace detail;

namespace {

std::string llamaProjection(std::string_view role) { return fmt::format("_self_attention_layer/_{}_dense", role); }

std::vector<float> llamaFrequencies(Dim features, const LlamaTransformerDecoderOptions& options) {
  std::vector<float> frequencies = rotaryFrequencies(features, options.ropeMaxWavelength, features);
  if (!options.ropeFrequencyAdjustmentFactor) return frequencies;
  const double fewest = options.ropeLowFreqFactor.value();
  const double most = options.ropeHighFreqFactor.value();
  for (float& frequency : frequencies) {
    // A pair that turned often in a text of pretraining keeps its pace.
    const double turns = options.ropePretrainingSequenceLength.value() * frequency / (2 * std::numbers::pi);
    const double kept = std::clamp((turns - fewest) / (most - fewest), 0.0, 1.0);
    frequency *= static_cast<float>(std::lerp(1 / *options.ropeFrequencyAdjustmentFactor, 1, kept));
  }
  return frequencies;
}

}  // namespace

void LlamaLayerNorm::describe(Fields& fields) { fields("epsilon", epsilon_); }

void LlamaLayerNorm::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("scale", {input.back()}, {.initializer = "ones"});
}

Tensor LlamaLayerNorm::transform(const Tensor& x, Context& context) const {
  return normalize(x, {.axes = {-1}, .epsilon = epsilon_, .isCentred = false, .scale = context.weight("scale")}).values;
}

LlamaTransformerDecoder::LlamaTransformerDecoder(int intermediateDim, int numQueryHeads, int numKeyValueHeads,
                                                 const LlamaTransformerDecoderOptions& options)
    : LayerOf(options.name, options.trainable),
      intermediateDim_(intermediateDim),
      queryHeads_(numQueryHeads),
      keyHeads_(numKeyValueHeads),
      options_(options) {
  validate();
}

void LlamaTransformerDecoder::describe(Fields& fields) {
  fields.required("intermediate_dim", intermediateDim_);
  fields.required("num_query_heads", queryHeads_);
  fields.required("num_key_value_heads", keyHeads_);
  fields("rope_max_wavelength", options_.ropeMaxWavelength);
  fields("rope_position_scaling_factor", options_.ropePositionScalingFactor);
  fields("rope_frequency_adjustment_factor", options_.ropeFrequencyAdjustmentFactor);
  fields("rope_low_freq_factor", options_.ropeLowFreqFactor);
  fields("rope_high_freq_factor", options_.ropeHighFreqFactor);
  fields("rope_pretraining_sequence_length", options_.ropePretrainingSequenceLength);
  fields("activation", options_.activation);
  fields("layer_norm_epsilon", options_.layerNormEpsilon);
  fields("kernel_initializer", options_.kernelInitializer);
  fields("dropout", options_.dropout);
  validate();
}

void LlamaTransformerDecoder::validate() const {
  checkPositive(intermediateDim_, "intermediate_dim");
  if (checkPositive(queryHeads_, "num_query_heads") % checkPositive(keyHeads_, "num_key_value_heads") != 0) {
    throw ValueError("num_query_heads must be a multiple of num_key_value_heads");
  }
  const bool isAdjusted = options_.ropeFrequencyAdjustmentFactor.has_value();
  for (const auto& setting :
       {options_.ropeLowFreqFactor, options_.ropeHighFreqFactor, options_.ropePretrainingSequenceLength}) {
    if (setting.has_value() != isAdjusted) throw ValueError("adjusting the rotary frequencies takes all four settings");
  }
  if (options_.ropeHighFreqFactor < options_.ropeLowFreqFactor) {
    throw ValueError("rope_high_freq_factor cannot be less than rope_low_freq_factor");
  }
}

void LlamaTransformerDecoder::checkInput(const Shape& input) const { checkRank(input, 3); }

void LlamaTransformerDecoder::addWeights(const Shape& input, Builder& builder) const {
  const int features = featuresPerHead(input.back(), queryHeads_);
  const auto addProjection = [&](const char* role, const char* equation, const Shape& shape, const char* name) {
    builder.addLayer(llamaProjection(role),
                     EinsumDense(equation, shape, {.kernelInitializer = options_.kernelInitializer, .name = name}));
  };
  const auto addNormalization = [&](const std::string& name) {
    builder.addLayer('_' + name, LlamaLayerNorm({.epsilon = options_.layerNormEpsilon, .name = name}));
  };
  const auto addDense = [&](const std::string& name, int units) {
    builder.addLayer('_' + name,
                     Dense(units, {.useBias = false, .kernelInitializer = options_.kernelInitializer, .name = name}));
  };
  addProjection("query", "...x,xyz->...yz", {queryHeads_, features}, "query");
  addProjection("key", "...x,xyz->...yz", {keyHeads_, features}, "key");
  addProjection("value", "...x,xyz->...yz", {keyHeads_, features}, "value");
  addProjection("output", "...yz,yzx->...x", {input.back()}, "attention_output");
  addNormalization("self_attention_layernorm");
  builder.addLayer("_dropout", Dropout(options_.dropout, {.name = "self_attention_dropout"}));
  addDense("feedforward_intermediate_dense", intermediateDim_);
  addDense("feedforward_gate_dense", intermediateDim_);
  addDense("feedforward_output_dense", featuresPerHead(input.back(), 1));
  addNormalization("feedforward_layernorm");
  options_.activation.build("activation", builder);
}

Tensor LlamaTransformerDecoder::selfAttention(const Tensor& x, Context& context) const {
  const ForwardOptions& given = optionsAmong(context, {"paddingMask", "attentionMask"});
  const auto project = [&](const char* role, const Tensor& from) {
    return callPart(context, llamaProjection(role), from);
  };
  const int features = featuresPerHead(x.shape().back(), queryHeads_);
  const std::vector<float> frequencies = llamaFrequencies(features, options_);
  const Tensor positions = positionsOf(x.shape()[1], context);
  const Tensor queries = rotated(project("query", x), positions, frequencies) * (1 / std::sqrt(features));
  const Tensor keys = rotated(project("key", x), positions, frequencies);
  const Tensor values = project("value", x);
  if (const Decoding* decoding = Evaluation::of(context).decoding) {
    return project("output", decoding->attend(queries, keys, values));
  }
  Attending attending;
  attending.visibility = {Visibility::Hiding::ReplaceAndZero, true};
  if (const Mask visible = visibleKeys(context.mask(), given.paddingMask, given.attentionMask)) {
    attending.masks = {ops::expandDims(*visible, 1)};
  }
  return project("output", callPart(context, "_dropout", attend(queries, keys, values, attending)));
}

Tensor LlamaTransformerDecoder::transform(const Tensor& x, Context& context) const {
  const Tensor attended = selfAttention(callPart(context, "_self_attention_layernorm", x), context);
  const Tensor stream = callPart(context, "_dropout", attended) + x;
  const Tensor normalized = callPart(context, "_feedforward_layernorm", stream);
  const Tensor gate = options_.activation(callPart(context, "_feedforward_gate_dense", normalized), context);
  const Tensor wide = callPart(context, "_feedforward_intermediate_dense", normalized) * gate;
  return callPart(context, "_feedforward_output_dense", wide) + stream;
}

}  // namespace lamina::hub
