#include "layers/evaluation.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/layers/built_in.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "core/tensor_access.hpp"
#include "layers/nesting.hpp"
#include "layers/penalties.hpp"
#include "layers/tensor_config.hpp"
#include "layers/vocabulary.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

std::uint64_t nextBuildNumber() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

/// Undoes the building of a layer, and of those inside it, if that came after `number`. A model stays wired.
void unbuildSince(std::uint64_t number, const Layer& layer) {
  LayerState& state = LayerAccess::state(layer);
  const std::scoped_lock lock(state.mutex);
  if (state.buildNumber < number || LayerAccess::isModel(layer)) return;
  for (const LayerState::Sublayer& inner : state.sublayers) unbuildSince(number, *inner.layer);
  state.built = false;
  state.variables.clear();
  if (layer.className() != "Sequential") state.sublayers.clear();  // whose layers were added, not declared
}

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

Masks effectiveMasks(Masks own, const ForwardOptions& options) {
  if (options.inputMasks.size() > own.size()) {
    fail<ValueError>("it got {} for {}", countOf(options.inputMasks.size(), "mask"), countOf(own.size(), "input"));
  }
  const Masks named = namedMasks(options, own.size());
  for (std::size_t index = 0; index < own.size(); ++index) {
    if (options.quirks.dropsMasks) own[index].reset();
    if (named[index]) own[index] = ops::cast(*named[index], DType::Bool);
  }
  return own;
}

Tensors placeholders(const Shapes& shapes) {
  Tensors tensors;
  tensors.reserve(shapes.size());
  for (const Shape& shape : shapes) tensors.push_back(TensorAccess::abstract({shape}));
  return tensors;
}

Evaluation::Results Evaluation::call(const Layer& layer, const Tensors& inputs, Masks masks,
                                     const ForwardOptions& options, bool training) {
  const CallDepth depth;
  // Other threads wait for a first call to end, and one that fails leaves the layer unbuilt.
  LayerState& state = layer.checkedState();
  std::unique_lock firstCall(state.mutex);
  if (state.built) {
    firstCall.unlock();
    return callChecked(layer, inputs, std::move(masks), options, training);
  }
  const std::uint64_t number = nextBuildNumber();
  try {
    return callChecked(layer, inputs, std::move(masks), options, training);
  } catch (...) {
    unbuildSince(number, layer);
    throw;
  }
}

Evaluation::Results Evaluation::callChecked(const Layer& layer, const Tensors& inputs, Masks masks,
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
  Results results = withContext(place, [&] { return forward(layer, inputs, std::move(masks), options, training); });
  if (trace_ != nullptr) trace_->setOrigin(outer);
  return results;
}

/// Only `forward` knows what they are given, and here it needs real sizes. So it is traced with made-up ones, twice,
/// which shows whether the weights depend on those. If they do, they have to wait for the first real call.
void Evaluation::buildInnerLayers(const Layer& layer, const Tensors& inputs, const ForwardOptions& options) {
  const std::vector<LayerState::Sublayer>& sublayers = layer.checkedState().sublayers;
  if (std::ranges::all_of(sublayers, [](const LayerState::Sublayer& inner) { return inner.layer->isBuilt(); })) return;
  const std::uint64_t number = nextBuildNumber();
  try {
    for (const std::int64_t size : {96, 192}) {
      const auto known = [size](const Tensor& x) { return withSizesKnown(x, size); };
      Tensors operands;
      std::ranges::transform(inputs, std::back_inserter(operands), known);
      ofShapes().forward(layer, operands, {}, convertArguments(options, known), false);
    }
  } catch (const Error&) {
    for (const LayerState::Sublayer& inner : sublayers) unbuildSince(number, *inner.layer);
  }
}

Context Evaluation::contextFor(const Layer& layer, const ForwardOptions& options, bool training) {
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

Tensors& Evaluation::stateOf(const Layer* stateful, const Shapes& shapes) {
  const LayerState* owner = stateful != nullptr ? &stateful->checkedState() : nullptr;
  const auto known = std::ranges::find(carriedStates_, owner, &CarriedState::owner);
  if (owner != nullptr && known != carriedStates_.end()) return known->values;
  const bool isCarried = carriesState();
  carriedStates_.push_back({owner, isCarried ? trace_->inputCount() : 0, {}});
  Tensors& values = carriedStates_.back().values;
  for (const Shape& shape : shapes) values.push_back(isCarried ? trace_->input({shape}) : zeros(shape));
  return values;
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
  const std::uint64_t number = nextBuildNumber();
  const auto unbuild = [number](const Layer* built) { unbuildSince(number, *built); };
  const std::unique_ptr<const Layer, decltype(unbuild)> innerLayersToo(subject.get(), unbuild);
  return withContext([&] { return label(layer); },
                     [&] {
                       prepare(*subject, inputs);
                       return shapesOf(ofShapes().forward(*subject, operands, {}, {}, false).values);
                     });
}

void Evaluation::prepare(const Layer& layer, const Shapes& inputs) {
  layer.checkInputs(inputs);
  LayerState& state = layer.checkedState();
  const std::scoped_lock lock(state.mutex);
  if (state.built) return;
  LayerState declared;  // so that a `build` that throws leaves nothing behind
  Builder builder(declared);
  layer.build(inputs, builder);
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr) {  // those declare theirs in Keras' order
    std::ranges::stable_partition(declared.variables, [](const VariablePtr& own) { return own->options().trainable; });
  }
  for (const LayerState::Sublayer& inner : declared.sublayers) {
    checkNesting({inner.layer}, &state);
    if (!state.trainable && !inner.layer->checkedState().keepsOwnFlag) inner.layer->setTrainable(false);
  }
  state.buildNumber = nextBuildNumber();
  state.builtFor = inputs;
  state.variables = std::move(declared.variables);
  declareLora(layer);
  state.sublayers.insert(state.sublayers.end(), declared.sublayers.begin(), declared.sublayers.end());
  state.built = true;
}

Evaluation::Results Evaluation::forward(const Layer& layer, const Tensors& inputs, Masks masks,
                                        const ForwardOptions& options, bool training) {
  masks.resize(inputs.size());
  Context context = contextFor(layer, options, training);
  const Masks effective = effectiveMasks(masks, options);
  context.masks_ = options.quirks.ignoreMask ? Masks(masks.size()) : effective;
  if (!options.quirks.passesOwnMask) masks = effective;
  Results results{layer.checkedState().common.dtype.empty() ? layer.forward(inputs, context)
                                                            : layer.forward(inDTypeOf(layer, inputs), context),
                  {}};
  if (kind_ == Kind::TracedWithLosses) {
    addActivityLosses(layer, results.values);
    // A shared layer's next call goes on from this one's updates.
    for (; shownUpdates_ < updates_.size(); ++shownUpdates_) {
      show(updates_[shownUpdates_].first, updates_[shownUpdates_].second);
    }
  }
  if (results.values.empty()) throw ValueError("`forward` gave no outputs");
  if (!options.initialState.empty() && !context.stateWasRead_) throw ValueError("it takes no initial state");
  const bool hasAttentionOptions =
      options.valueMask || options.attentionMask || options.useCausalMask || options.returnAttentionScores;
  if (hasAttentionOptions && !context.optionsWereRead_) {
    throw ValueError("it takes none of the call options for attention");
  }
  if (options.reverse && !context.optionsWereRead_) throw ValueError("it cannot be called in reverse");
  results.masks = context.outputMasks_ ? *context.outputMasks_ : layer.computeMask(inputs, masks);
  results.masks.resize(results.values.size());
  results.leftOnInputs = std::move(context.leftOnInputs_);
  return results;
}

Tensor Evaluation::read(const VariablePtr& variable) {
  if (kind_ == Kind::Shapes) return TensorAccess::abstract(variable->type());
  const auto [entry, isNew] = values_.try_emplace(variable);
  if (isNew) {
    dependOn(variable->part());
    entry->second = trace_ != nullptr ? trace_->constant(variable->value()) : variable->value();
  }
  return entry->second;
}

void Evaluation::addActivityLosses(const Layer& layer, const Tensors& outputs) {
  const Regularizer regularizer = activityRegularizerOf(layer);
  if (!regularizer) return;
  for (const Tensor& output : outputs) {
    losses_.push_back(penalty(regularizer, output) / (output.rank() == 0 ? 1 : output.shape()[0].value()));
  }
}

void Evaluation::show(const VariablePtr& variable, const Tensor& value) {
  if (kind_ != Kind::TracedWithLosses) {
    values_[variable] = value;
    return;
  }
  // As with an assignment in Keras, the gradient of the new value goes to the variable unchanged.
  const Tensor old = read(variable);
  values_[variable] = ops::stopGradient(value) + (old - ops::stopGradient(old));
}

void Evaluation::replace(const VariablePtr& variable, const Tensor& value) {
  show(variable, value);
  updates_.emplace_back(variable, value);
}

Dim Evaluation::settleTextLength(Dim measured) {
  if (trace_ == nullptr) return textLengths_.emplace_back(measured);
  const Dim expected =
      textLengths_.size() < expectedTextLengths_.size() ? expectedTextLengths_[textLengths_.size()] : None;
  if (!expected.isKnown())
    throw ValueError("here it needs an output_sequence_length, since sizes are fixed before the text is seen");
  return textLengths_.emplace_back(expected);
}

Tensor Evaluation::randomKey(LayerState& state) {
  const TensorType type{{2}, DType::Int64};
  if (kind_ == Kind::Shapes) return TensorAccess::abstract(type);
  if (kind_ == Kind::Eager) {
    return Tensor::of<std::int64_t>({2}, {static_cast<std::int64_t>(nextSeed()), state.eagerRuns++});
  }
  if (!randomKey_) {
    randomKeyInput_ = trace_->inputCount();
    randomKey_ = trace_->input(type);
  }
  return *randomKey_;
}

}  // namespace lamina::detail
