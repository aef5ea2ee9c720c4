#include <lamina/core/ops.hpp>
#include <lamina/layers/attention.hpp>
#include <lamina/layers/core.hpp>
#include <lamina/layers/hub/transformer.hpp>
#include <lamina/layers/normalization.hpp>
#include <lamina/layers/regularization.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "hub/parts.hpp"
#include "layers/evaluation.hpp"

namespace lamina {

using namespace detail;

namespace {

template <class Options>
void describeFeedForward(Fields& fields, int& intermediateDim, Options& options) {
  fields.required("intermediate_dim", intermediateDim);
  fields("dropout", options.dropout);
  fields("activation", options.activation);
  fields("layer_norm_epsilon", options.layerNormEpsilon);
  fields("kernel_initializer", options.kernelInitializer);
  fields("bias_initializer", options.biasInitializer);
}

template <class Options>
void addNormalization(const std::string& name, const Options& options, Builder& builder) {
  builder.addLayer('_' + name, LayerNormalization({.epsilon = options.layerNormEpsilon, .name = name}));
}

/// The two Dense layers and their dropout.
template <class Options>
void addFeedForward(const std::string& prefix, int intermediateDim, Dim features, const Options& options,
                    Builder& builder) {
  const auto add = [&](const std::string& name, int units, const ActivationFunction& activation) {
    builder.addLayer('_' + name, Dense(units, {.activation = activation,
                                               .kernelInitializer = options.kernelInitializer,
                                               .biasInitializer = options.biasInitializer,
                                               .name = name}));
  };
  add(prefix + "intermediate_dense", intermediateDim, options.activation);
  add(prefix + "output_dense", featuresPerHead(features, 1), {});
  builder.addLayer("_dropout", Dropout(options.dropout, {.name = prefix + "dropout"}));
}

Tensor feedForward(const std::string& prefix, const Tensor& x, Context& context) {
  const Tensor wide = callPart(context, '_' + prefix + "intermediate_dense", x);
  return callPart(context, "_dropout", callPart(context, '_' + prefix + "output_dense", wide));
}

bool attendsToEncoder(const Layer& layer) {
  return std::ranges::count(LayerAccess::state(layer).sublayers, "_cross_attention_layer",
                            &LayerState::Sublayer::name) != 0;
}

}  // namespace

TransformerBlock::TransformerBlock(bool isDecoder, int intermediateDim, int heads,
                                   const hub::TransformerOptions& options)
    : BuiltInLayer(options.name, options.trainable),
      isDecoder_(isDecoder),
      intermediateDim_(intermediateDim),
      heads_(heads),
      options_(options) {
  validate();
}

void TransformerBlock::describe(Fields& fields) {
  describeFeedForward(fields, intermediateDim_, options_);
  fields.required("num_heads", heads_);
  fields("normalize_first", options_.normalizeFirst);
  validate();
}

void TransformerBlock::validate() const {
  checkPositive(intermediateDim_, "intermediate_dim");
  checkPositive(heads_, "num_heads");
  checkFraction(options_.dropout, "dropout");
}

void TransformerBlock::checkInputs(const Shapes& inputs) const {
  const bool hasEncoder = isDecoder_ && (isBuilt() ? attendsToEncoder(*this) : inputs.size() > 1);
  checkInputCount(inputs, hasEncoder ? 2 : 1);
  for (const Shape& input : inputs) checkMinimumRank(input, 3);
}

void TransformerBlock::build(const Shapes& inputs, Builder& builder) const {
  const auto addAttention = [&](const std::string& role) {
    builder.addLayer('_' + role + "_layer", MultiHeadAttention(heads_, featuresPerHead(inputs[0].back(), heads_),
                                                               {.dropout = options_.dropout,
                                                                .kernelInitializer = options_.kernelInitializer,
                                                                .biasInitializer = options_.biasInitializer,
                                                                .name = isDecoder_ ? role : role + "_layer"}));
    addNormalization(role + "_layer_norm", options_, builder);
    builder.addLayer('_' + role + "_dropout", Dropout(options_.dropout, {.name = role + "_dropout"}));
  };
  addAttention("self_attention");
  if (inputs.size() > 1) addAttention("cross_attention");
  // Each class has its own order of weights.
  if (!isDecoder_) addNormalization("feedforward_layer_norm", options_, builder);
  addFeedForward("feedforward_", intermediateDim_, inputs[0].back(), options_, builder);
  if (isDecoder_) addNormalization("feedforward_layer_norm", options_, builder);
}

Tensors TransformerBlock::forward(const Tensors& inputs, Context& context) const {
  const ForwardOptions& given =
      !isDecoder_          ? optionsAmong(context, {"paddingMask", "attentionMask", "returnAttentionScores"})
      : inputs.size() == 1 ? optionsAmong(context, {"paddingMask", "attentionMask", "useCausalMask", "seesLaterSteps"})
                           : optionsAmong(context, {"paddingMask", "attentionMask", "useCausalMask", "seesLaterSteps",
                                                    "valueMask", "encoderPaddingMask", "encoderAttentionMask"});
  Tensors outputs{inputs[0]};
  const auto addToStream = [&](const std::string& role, const std::function<Tensor(const Tensor&)>& part) {
    const auto normalized = [&](const Tensor& x) { return callPart(context, '_' + role + "_layer_norm", x); };
    const Tensor x = outputs[0];
    const Tensor sum = options_.normalizeFirst ? part(normalized(x)) + x : normalized(part(x) + x);
    outputs[0] = sum;
  };
  const auto attendTo = [&](const std::string& role, const Tensor* others, const ForwardOptions& options) {
    addToStream(role, [&](const Tensor& x) {
      const Tensors attended =
          context.invoke(context.layer('_' + role + "_layer"), {x, others != nullptr ? *others : x}, options);
      outputs.insert(outputs.end(), attended.begin() + 1, attended.end());
      return callPart(context, '_' + role + "_dropout", attended[0]);
    });
  };

  ForwardOptions own;
  own.attentionMask = visibleKeys(context.mask(0), given.paddingMask, given.attentionMask);
  own.useCausalMask = isDecoder_ && !given.seesLaterSteps;
  own.returnAttentionScores = given.returnAttentionScores;
  if (!isDecoder_) own.mask = own.valueMask = context.mask(0);  // only the encoder's attention looks for these itself
  attendTo("self_attention", nullptr, own);
  if (inputs.size() > 1) {
    ForwardOptions across;
    across.attentionMask = visibleKeys(context.mask(1), given.encoderPaddingMask, given.encoderAttentionMask);
    attendTo("cross_attention", &inputs[1], across);
  }
  addToStream("feedforward", [&](const Tensor& x) { return feedForward("feedforward_", x, context); });
  return outputs;
}

hub::FNetEncoder::FNetEncoder(int intermediateDim, const FNetEncoderOptions& options)
    : LayerOf(options.name, options.trainable),
      intermediateDim_(checkPositive(intermediateDim, "intermediate_dim")),
      options_(options) {}

void hub::FNetEncoder::describe(Fields& fields) { describeFeedForward(fields, intermediateDim_, options_); }

void hub::FNetEncoder::checkInput(const Shape& input) const { checkMinimumRank(input, 3); }

void hub::FNetEncoder::addWeights(const Shape& input, Builder& builder) const {
  addNormalization("mixing_layer_norm", options_, builder);
  addNormalization("output_layer_norm", options_, builder);
  addFeedForward("", intermediateDim_, input.back(), options_, builder);
}

Tensor hub::FNetEncoder::transform(const Tensor& x, Context& context) const {
  const auto turned = [](const Tensor& matrices) { return ops::moveAxis(matrices, -1, -2); };
  Tensor waves = x;
  if (Evaluation::of(context).computesValues()) {
    const ComplexTensor rows = ops::fft({x, Tensor::zeros(x.shape())});
    waves = turned(ops::fft({turned(rows.real), turned(rows.imaginary)}).real);
  }
  const Tensor mixed = callPart(context, "_mixing_layer_norm", x + waves);
  return callPart(context, "_output_layer_norm", mixed + feedForward("", mixed, context));
}

}  // namespace lamina
