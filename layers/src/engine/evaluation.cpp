#include "layers/evaluation.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "engine/building.hpp"
#include "layers/ambience.hpp"
#include "layers/mask_quirks.hpp"
#include "layers/nesting.hpp"
#include "layers/penalties.hpp"
#include "layers/registry.hpp"
#include "layers/tensor_config.hpp"
#include "layers/vocabulary.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// Counts the calls that this thread is inside, since a layer of the user's may call itself.
class CallDepth {
 public:
  CallDepth() {
    if (depth() == maxNesting) fail<ValueError>("layers may call each other at most {} deep", maxNesting);
    ++depth();
  }
  CallDepth(const CallDepth&) = delete;
  CallDepth& operator=(const CallDepth&) = delete;
  ~CallDepth() { --depth(); }

 private:
  static int& depth() {
    static thread_local int count = 0;
    return count;
  }
};

/// A bare type in which each unknown size is `size`.
Tensor withSizesKnown(const Tensor& x, std::int64_t size) {
  Shape shape;
  for (const Dim own : x.shape()) shape.append(own.valueOr(size));
  return TensorAccess::abstract({shape, x.dtype()});
}

/// As Keras 3 casts the floats that it gives to a layer with another dtype.
Tensors inDTypeOf(const Layer& layer, Tensors inputs) {
  const std::string& dtype = LayerAccess::state(layer).common.dtype;
  if (dtype.empty() || layer.className() == "InputLayer") return inputs;
  for (Tensor& input : inputs) input = input.dtype() == DType::Float32 ? castByName(input, dtype) : input;
  return inputs;
}

}  // namespace

Tensors placeholders(const Shapes& shapes) {
  Tensors tensors;
  tensors.reserve(shapes.size());
  for (const Shape& shape : shapes) tensors.push_back(TensorAccess::abstract({shape}));
  return tensors;
}

Evaluation::Evaluation(Kind kind, Trace* trace)
    : weights(kind != Kind::Shapes, trace),
      states(kind >= Kind::TracedWithState ? trace : nullptr),
      draws(kind != Kind::Shapes, trace),
      textLengths(trace != nullptr),
      kind_(kind),
      trace_(trace) {}

MaskedTensors Evaluation::call(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                               bool training) {
  const CallDepth depth;
  // Other threads wait for a first call to end, and one that fails leaves the layer unbuilt.
  LayerState& state = layer.checkedState();
  std::unique_lock firstCall(state.mutex);
  if (state.built) {
    firstCall.unlock();
    return callChecked(layer, inputs, std::move(masks), options, training);
  }
  const BuildMark mark;
  try {
    return callChecked(layer, inputs, std::move(masks), options, training);
  } catch (...) {
    mark.unbuild(layer);
    throw;
  }
}

MaskedTensors Evaluation::callChecked(const Layer& layer, const Tensors& inputs, Masks masks,
                                      const ForwardOptions& options, bool training) {
  const Shapes shapes = shapesOf(inputs);
  const auto place = [&] { return label(layer); };
  const bool wasBuilt = layer.isBuilt();
  withContext(place, [&] { prepare(layer, shapes); });
  if (kind_ == Kind::Shapes && layer.overridesOutputShape()) {
    if (!wasBuilt) buildInnerLayers(layer, inputs, options);
    Tensors outputs = placeholders(layer.computeOutputShape(shapes));
    Masks none(outputs.size());
    return {std::move(outputs), std::move(none)};
  }
  const Trace::Origin outer =
      trace_ != nullptr ? trace_->setOrigin(std::make_shared<const std::string>(place())) : nullptr;
  MaskedTensors results =
      withContext(place, [&] { return forward(layer, inputs, std::move(masks), options, training); });
  if (trace_ != nullptr) trace_->setOrigin(outer);
  return results;
}

/// Only `forward` knows what they are given, and here it needs real sizes. So it is traced with made-up ones, twice,
/// which shows whether the weights depend on those. If they do, they have to wait for the first real call.
void Evaluation::buildInnerLayers(const Layer& layer, const Tensors& inputs, const ForwardOptions& options) {
  const std::vector<LayerState::Sublayer>& sublayers = layer.checkedState().sublayers;
  if (std::ranges::all_of(sublayers, [](const LayerState::Sublayer& inner) { return inner.layer->isBuilt(); })) return;
  const BuildMark mark;
  try {
    for (const std::int64_t size : {96, 192}) {
      const auto known = [size](const Tensor& x) { return withSizesKnown(x, size); };
      Tensors operands;
      std::ranges::transform(inputs, std::back_inserter(operands), known);
      ofShapes().forward(layer, operands, {}, convertArguments(options, known), false);
    }
  } catch (const Error&) {
    for (const LayerState::Sublayer& inner : sublayers) mark.unbuild(*inner.layer);
  }
}

Context Evaluation::contextFor(const Layer& layer, const ForwardOptions& options, bool training) {
  if (trace_ != nullptr) weights.premises().addLayer(layer);
  Context context;
  context.evaluation_ = this;
  context.state_ = &layer.checkedState();
  context.options_ = &options;
  context.training_ = options.training.value_or(training);
  return context;
}

Context Evaluation::enter(Context& outer, const Layer& layer, const Shapes& inputs) {
  static const ForwardOptions none;
  if (of(outer).kind_ == Kind::TracedWithLosses && layer.checkedState().common.activityRegularizer) {
    fail<ValueError>("{} has an activity regularizer, which only the layer around it can have", label(layer));
  }
  prepare(layer, inputs);
  return of(outer).contextFor(layer, none, outer.training());
}

Tensor Evaluation::zeros(const Shape& shape) const {
  return kind_ == Kind::Shapes ? TensorAccess::abstract({shape}) : Tensor::zeros(shape);
}

Shapes Evaluation::traceShapes(const Layer& layer, const Shapes& inputs) {
  const LayerPtr subject = layer.share();
  if (!layer.isBuilt()) {  // built on the side, for this once
    subject->state_ = std::make_shared<LayerState>();
    subject->state_->name = layer.name();
    subject->state_->common.dtype = layer.checkedState().common.dtype;
  }
  Tensors operands = placeholders(inputs);
  const Vocabulary* vocabulary = Vocabulary::of(layer);
  if (vocabulary != nullptr && !vocabulary->settings().invert) {
    for (Tensor& operand : operands)
      operand = TensorAccess::abstract({operand.shape(), vocabulary->settings().tokenType});
  }
  const BuildMark mark;
  const auto unbuild = [&mark](const Layer* built) { mark.unbuild(*built); };
  const std::unique_ptr<const Layer, decltype(unbuild)> innerLayersToo(subject.get(), unbuild);
  return withContext([&] { return label(layer); },
                     [&] {
                       prepare(*subject, inputs);
                       return shapesOf(ofShapes().forward(*subject, operands, {}, {}, false).values);
                     });
}

MaskedTensors Evaluation::forward(const Layer& layer, const Tensors& inputs, Masks masks, const ForwardOptions& options,
                                  bool training) {
  masks.resize(inputs.size());
  Context context = contextFor(layer, options, training);
  const CallMasks callMasks = masksOfCall(masks, options);
  context.masks_ = callMasks.seen;
  const Ambience ambience(*this, *context.state_,
                          context.state_->isTrainStep ? Ambience::Welcome::All : Ambience::Welcome::None);
  MaskedTensors results{layer.checkedState().common.dtype.empty() ? layer.forward(inputs, context)
                                                                  : layer.forward(inDTypeOf(layer, inputs), context),
                        {}};
  if (kind_ == Kind::TracedWithLosses) {
    addActivityLosses(layer, results.values);
    weights.showUpdates();  // a shared layer's next call goes on from this one's
  }
  if (results.values.empty()) throw ValueError("`forward` gave no outputs");
  if (!options.initialState.empty() && !context.stateWasRead_) throw ValueError("it takes no initial state");
  const bool hasAttentionOptions =
      options.valueMask || options.attentionMask || options.useCausalMask || options.returnAttentionScores;
  if (hasAttentionOptions && !context.optionsWereRead_) {
    throw ValueError("it takes none of the call options for attention");
  }
  const bool hasHubOptions = options.paddingMask || options.encoderPaddingMask || options.encoderAttentionMask ||
                             options.seesLaterSteps || options.startIndex != 0;
  if (hasHubOptions && (!context.optionsWereRead_ || isBuiltInClass(layer.className()))) {
    throw ValueError("it takes none of the call options for KerasHub's layers");
  }
  if (options.reverse && !context.optionsWereRead_) throw ValueError("it cannot be called in reverse");
  results.masks = context.outputMasks_ ? *context.outputMasks_ : layer.computeMask(inputs, callMasks.passedOn);
  results.masks.resize(results.values.size());
  results.leftOnInputs = std::move(context.leftOnInputs_);
  return results;
}

void Evaluation::addActivityLosses(const Layer& layer, const Tensors& outputs) {
  const Regularizer regularizer = activityRegularizerOf(layer);
  if (!regularizer) return;
  for (const Tensor& output : outputs) {
    measures.losses.push_back(penalty(regularizer, output) / (output.rank() == 0 ? 1 : output.shape()[0].value()));
  }
}

}  // namespace lamina::detail
