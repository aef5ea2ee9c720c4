#include <lamina/core/ops.hpp>
#include <lamina/layers/recurrent.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "layers/evaluation.hpp"
#include "layers/mask_quirks.hpp"

#include <algorithm>
#include <array>

namespace lamina {

using namespace detail;

/// What Bidirectional needs of the private side of its two layers.
class detail::RecurrentPair {
 public:
  static RNNOptions& optionsOf(const LayerPtr& layer) {
    auto* recurrent = dynamic_cast<Recurrent*>(layer.get());
    if (recurrent == nullptr) {
      fail<ValueError>("expected a recurrent layer, but got {}", layer ? label(*layer) : "none");
    }
    return recurrent->options_;
  }

  static int stepAxis(const LayerPtr& layer) { return dynamic_cast<const Recurrent&>(*layer).timeMajor_ ? 0 : 1; }

  /// A new layer, with new weights.
  static LayerPtr duplicate(const Layer& layer, const std::string& prefix) {
    LayerPtr copy = remake(layer, [](const Layer& other) -> LayerPtr {
      fail<ValueError>("Bidirectional cannot make another {}", label(other));
    });
    LayerAccess::state(*copy).name = prefix + layer.name();
    return copy;
  }

  /// Makes the backward layer if there is none, and checks that the two fit together.
  static void complete(const LayerPtr& forward, LayerPtr& backward, const Layer& pattern, bool zeroMaskedSteps) {
    RNNOptions& ahead = optionsOf(forward);
    if (!backward) optionsOf(backward = duplicate(pattern, "backward_")).goBackwards = !ahead.goBackwards;
    RNNOptions& back = optionsOf(backward);
    if (ahead.goBackwards == back.goBackwards || ahead.returnSequences != back.returnSequences ||
        ahead.returnState != back.returnState) {
      throw ValueError("the two layers must go in opposite directions, and agree on return_sequences and return_state");
    }
    ahead.zeroOutputForMask = back.zeroOutputForMask = zeroMaskedSteps && ahead.returnSequences;
  }
};

Bidirectional::Bidirectional(const Recurrent& layer, const BidirectionalOptions& options)
    : LayerOf(options.name, options.trainable),
      forward_(RecurrentPair::duplicate(layer, "forward_")),
      backward_(options.backwardLayer ? options.backwardLayer->share() : nullptr),
      mergeMode_(options.mergeMode) {
  RecurrentPair::complete(forward_, backward_, layer, true);
}

void Bidirectional::describe(Fields& fields) {
  fields.required("layer", forward_);
  fields("backward_layer", backward_);
  fields.choice("merge_mode", mergeMode_, {"concat", "sum", "mul", "ave", nullptr});
  fields.extension("zero_masked_steps", zeroMaskedSteps_, true);
  if (!fields.isReading()) return;

  RecurrentPair::optionsOf(forward_);
  RecurrentPair::complete(forward_, backward_, *forward_, zeroMaskedSteps_);
}

void Bidirectional::build(const Shapes& /*inputs*/, Builder& builder) const {
  builder.addLayer("forward_layer", *forward_);
  builder.addLayer("backward_layer", *backward_);
}

Tensors Bidirectional::forward(const Tensors& inputs, Context& context) const {
  const Tensors& states = context.initialState();
  const auto middle = states.begin() + std::ssize(states) / 2;
  const Tensors ahead =
      context.invoke(*forward_, inputs, {.mask = context.mask(), .initialState = {states.begin(), middle}});
  const Tensors back =
      context.invoke(*backward_, inputs, {.mask = context.mask(), .initialState = {middle, states.end()}});
  const Tensor& a = ahead[0];
  const Tensor b = RecurrentPair::optionsOf(forward_).returnSequences
                       ? ops::flip(back[0], RecurrentPair::stepAxis(backward_))
                       : back[0];

  Tensors outputs;
  switch (mergeMode_) {
    case MergeMode::Concat: outputs = {ops::concatenate({a, b}, -1)}; break;
    case MergeMode::Sum: outputs = {a + b}; break;
    case MergeMode::Mul: outputs = {a * b}; break;
    case MergeMode::Ave: outputs = {(a + b) / 2}; break;
    case MergeMode::Separate: outputs = {a, b}; break;
  }
  for (const Tensors* results : {&ahead, &back}) outputs.insert(outputs.end(), results->begin() + 1, results->end());
  return outputs;
}

Masks Bidirectional::computeMask(const Tensors& /*inputs*/, const Masks& masks) const {
  if (!RecurrentPair::optionsOf(forward_).returnSequences) return {};
  return Masks(mergeMode_ == MergeMode::Separate ? 2 : 1, masks.at(0));
}

void TimeDistributed::describe(Fields& fields) {
  fields.required("layer", layer_);
  if (!layer_) throw ValueError("it has no layer");
}

void TimeDistributed::checkInputs(const Shapes& inputs) const {
  if (inputs.empty()) throw ShapeError("expected at least one input");
  for (const Shape& input : inputs) {
    checkMinimumRank(input, 3);
    if (!input.slice(0, 2).isCompatibleWith(inputs[0].slice(0, 2))) {
      fail<ShapeError>("the inputs {} and {} differ in their samples or their steps", inputs[0], input);
    }
  }
}

void TimeDistributed::build(const Shapes& /*inputs*/, Builder& builder) const {
  // Keras 3 would carry the state from each step to the next, and Keras 2 would not.
  if (layer_->config().get("stateful", false)) throw ValueError("it cannot hold a stateful layer");
  builder.addLayer("layer", *layer_);
}

Tensors TimeDistributed::forward(const Tensors& inputs, Context& context) const {
  const Shape batchAndSteps = inputs[0].shape().slice(0, 2);
  const auto merged = [&](const Tensor& y) {
    return ops::reshape(y, Shape{batchAndSteps.product()} + y.shape().slice(2));
  };
  const auto parted = [&](const Tensor& y) { return ops::reshape(y, batchAndSteps + y.shape().slice(1)); };
  MaskedTensors steps;
  for (const Tensor& input : inputs) {
    const Mask& mask = context.mask(steps.values.size());
    steps.values.push_back(merged(input));
    steps.masks.push_back(mask && mask->rank() > 2 ? Mask(merged(*mask)) : std::nullopt);
  }
  Evaluation& evaluation = Evaluation::of(context);
  const bool wasStreaming = std::exchange(evaluation.states.isStreaming, false);  // each step is whole
  MaskedTensors results = evaluation.call(*layer_, steps.values, steps.masks, {}, context.training());
  evaluation.states.isStreaming = wasStreaming;

  const MaskRules rules(hasOldMaskRules());
  for (Mask& mask : results.masks) mask = rules.ofDistributed(context.mask(), mask ? Mask(parted(*mask)) : mask);
  Evaluation::setOutputMasks(context, std::move(results.masks));
  for (Tensor& output : results.values) output = parted(output);
  return std::move(results.values);
}

}  // namespace lamina
