#include "models/model_graph.hpp"

#include <lamina/core/ops/elementwise.hpp>
#include <lamina/layers/attention.hpp>
#include <lamina/layers/core.hpp>

#include "core/fail.hpp"
#include "graph/mask_flow.hpp"
#include "graph/traversal.hpp"
#include "layers/constant.hpp"
#include "layers/mask_quirks.hpp"
#include "layers/nesting.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail {

ModelGraph::ModelGraph(std::shared_ptr<LayerState> state, bool sequential)
    : state_(std::move(state)), sequential_(sequential) {}

void ExpandedSize::add(const Layer& layer) {
  ExpandedSize inner;
  if (const auto* nested = dynamic_cast<const Model*>(&layer)) {
    inner = ModelGraph::of(*nested).size();
  } else {
    for (const LayerState::Sublayer& wrapped : LayerAccess::state(layer).sublayers) inner.add(*wrapped.layer);
  }
  layers_ += 1 + inner.layers_;
  depth_ = std::max(depth_, 1 + inner.depth_);
  if (layers_ > maxLayers) {
    fail<ValueError>("a model is limited to {} layers, counting those of nested models at each call", maxLayers);
  }
  if (depth_ > maxDepth) fail<ValueError>("models may be nested at most {} deep", maxDepth);
}

MaskedTensors ModelGraph::StepCall::make(Evaluation& evaluation) const {
  return explainingClashes(
      [this] { return origins(); },
      [&] { return evaluation.call(*step->layer, operands.values, operands.masks, options, training); });
}

MaskedTensors ModelGraph::StepCall::enter(const Caller& caller) const {
  const auto& model = dynamic_cast<const Model&>(*step->layer);
  const Masks masks = masksOfCall(operands.masks, options).seen;
  return withContext([&] { return label(model); },
                     [&] {
                       return of(model).run(operands.values, masks, options.training.value_or(training), caller,
                                            options.quirks);
                     });
}

std::vector<Provenance> ModelGraph::StepCall::origins() const {
  const Tensors values = operandsOf(operands.values, options);
  std::vector<Provenance> found;
  if (values.size() != operandsOf(step->inputs, step->arguments).size()) return found;  // the run has changed them
  for (const Value& operand : operandsOf(step->inputs, step->arguments)) {
    found.push_back({values[found.size()].shape(), graph->steps()[operand.step].layer.get()});
  }
  return found;
}

void ModelGraph::Wiring::chain(const Layer& layer, const Connector& connect) {
  const Symbols results = connect ? connect(layer, outputs.symbols()) : layer.invoke(outputs.symbols());
  const Call& call = LayerAccess::call(results[0]);
  Step& step = steps.emplace_back();
  step.layer = call.layer;
  step.inputs = outputValues;
  step.outputs = call.outputs;
  outputs = results;
  outputValues.clear();
  for (std::size_t output = 0; output < results.size(); ++output) outputValues.push_back({steps.size() - 1, output});
}

Model ModelGraph::assemble(const Endpoints& inputs, const Endpoints& outputs, std::string name, const Extras& extras) {
  Model model{std::shared_ptr<ModelGraph>()};
  LayerAccess::state(model).name = std::move(name);
  model.graph_ = std::make_shared<ModelGraph>(LayerAccess::sharedState(model), false);
  model.graph_->connect(inputs, outputs, extras);
  return model;
}

void ModelGraph::connect(const Endpoints& inputs, const Endpoints& outputs, const Extras& extras) {
  if (inputs.symbols().empty() || outputs.symbols().empty()) throw ValueError("a model needs an input and an output");
  Symbols ends = outputs.symbols();
  ends.insert(ends.end(), extras.measures.begin(), extras.measures.end());
  Traversal traversal = traverse(inputs.symbols(), ends);
  traversal.outputs.resize(outputs.symbols().size());
  std::unordered_map<const LayerState*, std::size_t> places;
  for (const LayerPtr& layer : extras.order) places.emplace(&LayerAccess::state(*layer), places.size());
  std::ranges::stable_sort(traversal.layers, {}, [&](const LayerPtr& layer) {
    const auto found = places.find(&LayerAccess::state(*layer));
    return found != places.end() ? found->second : places.size();
  });
  inputForm_ = extras.inputForm;
  outputForm_ = extras.outputForm;
  wiring_.inputs = inputs;
  wiring_.outputs = outputs;
  wiring_.outputValues = std::move(traversal.outputs);
  wiring_.steps = std::move(traversal.steps);
  for (const Step& step : wiring_.steps) {
    size_.add(*step.layer);
    maskLeaks_.note(step);
  }
  for (const LayerPtr& layer : traversal.layers) {
    checkNameIsFree(*layer);
    adopt(layer);
  }
  state_->built = true;
}

void ModelGraph::start(const Symbol& input) {
  Wiring wiring{input, input, traverse({input}, {input}).steps, {{0, 0}}};
  for (const LayerPtr& layer : sequence_) wiring.chain(*layer);
  wiring_ = std::move(wiring);
  for (const Step& step : wiring_.steps) maskLeaks_.note(step);
  state_->built = true;
}

void ModelGraph::append(const Layer& layer, const Connector& connect) {
  if (&LayerAccess::state(layer) == state_.get()) throw ValueError("a model cannot contain itself");
  if (state_->links.callCount() != 0 || state_->links.parent()) {
    throw ValueError("a Sequential model cannot grow once it is a layer of another");
  }
  checkNameIsFree(layer);
  ExpandedSize size = size_;
  size.add(layer);
  checkNesting({layer.share()}, state_.get());
  if (isWired()) {
    wiring_.chain(layer, connect);
    maskLeaks_.note(wiring_.steps.back());
  }
  size_ = size;
  sequence_.push_back(layer.share());
  adopt(sequence_.back());
  inferencePlans_.reset();
}

void ModelGraph::checkNameIsFree(const Layer& layer) const {
  const Layer* namesake = find(layer.name());
  if (namesake != nullptr && *namesake != layer) {
    fail<ValueError>("two layers of one model are named {}", quote(layer.name()));
  }
}

void ModelGraph::adopt(const LayerPtr& layer) {
  if (!byName_.emplace(layer->name(), layer).second) return;
  state_->sublayers.push_back({layer->name(), layer});
  LayerAccess::state(*layer).links.setParent(weak_from_this());
}

std::vector<std::size_t> ModelGraph::stepOrder(bool asKeras) const {
  std::vector<std::size_t> order(steps().size());
  std::iota(order.begin(), order.end(), 0);
  const auto afterInputs = order.begin() + std::ssize(inputs().symbols());
  if (asKeras)
    std::ranges::stable_sort(afterInputs, order.end(), {}, [this](std::size_t step) { return steps()[step].turn; });
  return order;
}

bool ModelGraph::isOptional(Value value) const {
  const auto* input =
      value.step < steps().size() ? dynamic_cast<const InputLayer*>(steps()[value.step].layer.get()) : nullptr;
  return input != nullptr && input->isOptional();
}

/// An optional input that was not given is as Python's None: no mask, no state, or no key.
void ModelGraph::omitLeftOut(StepCall& call) const {
  const Step& step = *call.step;
  if (std::ranges::none_of(operandsOf(step.inputs, step.arguments), [this](Value value) { return isOptional(value); }))
    return;
  ForwardOptions& options = call.options;
  const auto omit = [](Mask& mask) { mask = mask && isLeftOut(*mask) ? Mask() : mask; };
  for (Mask* mask : {&options.mask, &options.valueMask, &options.attentionMask, &options.paddingMask,
                     &options.encoderPaddingMask, &options.encoderAttentionMask})
    omit(*mask);
  std::ranges::for_each(options.inputMasks, omit);
  if (std::erase_if(options.initialState, isLeftOut) != 0) options.quirks.ignoreMask = false;
  if (dynamic_cast<const Model*>(step.layer.get()) != nullptr) return;
  for (std::size_t index = step.inputs.size(); index-- > 0;) {
    if (!isOptional(step.inputs[index]) || !isLeftOut(call.operands.values[index])) continue;
    if (index != 2 || dynamic_cast<const AttentionLayer*>(step.layer.get()) == nullptr) {
      fail<ValueError>("{} needs the input {}, which was left out", label(*step.layer),
                       quote(steps()[step.inputs[index].step].layer->name()));
    }
    call.operands.values[2] = call.operands.values[1];
    call.operands.masks[2] = call.operands.masks[1];
  }
}

Layer* ModelGraph::find(std::string_view name) const {
  const auto found = byName_.find(name);
  return found != byName_.end() ? found->second.get() : nullptr;
}

void ModelGraph::checkOutputCount(const Step& step, const MaskedTensors& results) {
  if (results.values.size() < step.outputs.size()) {
    fail<ValueError>("{} has no output {}", label(*step.layer), step.outputs.size() - 1);
  }
}

MaskedTensors ModelGraph::run(Evaluation& evaluation, const Tensors& inputs, const Masks& masks, bool training,
                              const CallQuirks& quirks) {
  return run(inputs, masks, training, [&](const StepCall& call) { return call.make(evaluation); }, quirks);
}

MaskedTensors ModelGraph::run(const Tensors& inputs, const Masks& masks, bool training, const Caller& caller,
                              const CallQuirks& quirks) {
  if (const std::scoped_lock lock(state_->mutex); !isWired() && inputs.size() == 1) {
    // Not as integers, even if these are: that would truncate every later input.
    start(Input(inputs[0].shape().slice(1), {.dtype = std::max(inputs[0].dtype(), DType::Float32)}));
  }
  const std::size_t inputCount = isWired() ? wiring_.inputs.symbols().size() : 1;
  if (inputs.size() != inputCount) {
    fail<ShapeError>("expected {}, but got {}", countOf(inputCount, "input"), inputs.size());
  }

  std::vector<Tensors> values(steps().size());
  MaskFlow flow(*this, training, quirks.firstOfSame);
  const auto valueOf = [&](Value value) { return values[value.step].at(value.output); };
  const auto gather = [&](const std::vector<Value>& wanted) {
    MaskedTensors gathered;
    for (const Value value : wanted) {
      gathered.values.push_back(valueOf(value));
      gathered.masks.push_back(flow.of(value));
    }
    return gathered;
  };
  for (const std::size_t index : flow.order()) {
    const Step& step = steps()[index];
    StepCall call{this, &step, gather(step.inputs), convertArguments(step.arguments, valueOf), training};
    if (index < inputCount) call.operands = {{inputs[index]}, {index < masks.size() ? masks[index] : Mask()}};
    omitLeftOut(call);
    flow.attach(index, call.options);
    MaskedTensors results = caller(call);
    checkOutputCount(step, results);
    values[index] = std::move(results.values);
    flow.record(index, std::move(results.masks), results.leftOnInputs);
  }
  MaskedTensors outputs = gather(outputValues());
  outputs.leftOnInputs = flow.leftOnInputs();
  return outputs;
}

std::shared_ptr<Model> ModelGraph::model() {
  Model handle(shared_from_this());
  LayerAccess::setState(handle, state_);
  return std::make_shared<Model>(handle);
}

}  // namespace lamina::detail
