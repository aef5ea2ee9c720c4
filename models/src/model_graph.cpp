#include "models/model_graph.hpp"

#include <lamina/core/ops/elementwise.hpp>
#include <lamina/layers/core.hpp>

#include "core/fail.hpp"
#include "predictor.hpp"
#include "traversal.hpp"

#include <algorithm>

namespace lamina::detail {

namespace {

/// When each value loses its mask to a call with `clearsInputMasks`.
class ClearedMasks {
 public:
  explicit ClearedMasks(const std::vector<ModelGraph::Step>& steps) {
    for (const ModelGraph::Step& step : steps) {
      if (!step.arguments.quirks.clearsInputMasks) continue;
      for (const auto& [source, output] : step.inputs) {
        ModelGraph::Turn& earliest = turns_.try_emplace({source, output}, step.turn).first->second;
        earliest = std::min(earliest, step.turn);
      }
    }
  }

  bool before(ModelGraph::Turn turn, ModelGraph::Value value) const {
    const auto found = turns_.find({value.step, value.output});
    return found != turns_.end() && found->second < turn;
  }

 private:
  std::map<std::pair<std::size_t, std::size_t>, ModelGraph::Turn> turns_;
};

}  // namespace

ModelGraph::ModelGraph(std::shared_ptr<LayerState> state, bool sequential)
    : state_(std::move(state)), sequential_(sequential), predictor_(std::make_unique<Predictor>()) {}

ModelGraph::~ModelGraph() = default;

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
  Masks masks = operands.masks;
  if (options.mask) masks.at(0) = ops::cast(*options.mask, DType::Bool);
  if (options.quirks.ignoreMask) masks.clear();
  return withContext(
      [&] { return label(model); },
      [&] { return of(model).run(operands.values, masks, options.training.value_or(training), caller); });
}

std::vector<Provenance> ModelGraph::StepCall::origins() const {
  const Tensors values = operandsOf(operands.values, options);
  std::vector<Provenance> found;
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

void ModelGraph::connect(const Endpoints& inputs, const Endpoints& outputs) {
  if (inputs.symbols().empty() || outputs.symbols().empty()) throw ValueError("a model needs an input and an output");
  Traversal traversal = traverse(inputs.symbols(), outputs.symbols());
  wiring_.inputs = inputs;
  wiring_.outputs = outputs;
  wiring_.outputValues = std::move(traversal.outputs);
  wiring_.steps = std::move(traversal.steps);
  for (const Step& step : wiring_.steps) size_.add(*step.layer);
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
  state_->built = true;
}

void ModelGraph::append(const Layer& layer, const Connector& connect) {
  if (&LayerAccess::state(layer) == state_.get()) throw ValueError("a model cannot contain itself");
  if (!state_->calls.empty() || !state_->parent.expired()) {
    throw ValueError("a Sequential model cannot grow once it is a layer of another");
  }
  checkNameIsFree(layer);
  ExpandedSize size = size_;
  size.add(layer);
  if (isWired()) wiring_.chain(layer, connect);
  size_ = size;
  sequence_.push_back(layer.share());
  adopt(sequence_.back());
  predictor_ = std::make_unique<Predictor>();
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
  LayerAccess::state(*layer).parent = weak_from_this();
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

Evaluation::Results ModelGraph::run(Evaluation& evaluation, const Tensors& inputs, const Masks& masks, bool training) {
  return run(inputs, masks, training, [&](const StepCall& call) { return call.make(evaluation); });
}

Evaluation::Results ModelGraph::run(const Tensors& inputs, const Masks& masks, bool training, const Caller& caller) {
  if (const std::scoped_lock lock(state_->mutex); !isWired() && inputs.size() == 1) {
    // Not as integers, even if these are: that would truncate every later input.
    start(Input(inputs[0].shape().slice(1), {.dtype = std::max(inputs[0].dtype(), DType::Float32)}));
  }
  const std::size_t inputCount = isWired() ? wiring_.inputs.symbols().size() : 1;
  if (inputs.size() != inputCount) {
    fail<ShapeError>("expected {}, but got {}", countOf(inputCount, "input"), inputs.size());
  }

  std::vector<Evaluation::Results> results;
  results.reserve(steps().size());
  const ClearedMasks cleared(steps());
  const auto gather = [&](const std::vector<Value>& values, Turn turn) {
    Evaluation::Results gathered;
    for (const auto& [step, output] : values) {
      gathered.values.push_back(results[step].values.at(output));
      gathered.masks.push_back(cleared.before(turn, {step, output}) ? std::nullopt : results[step].masks.at(output));
    }
    return gathered;
  };
  for (const Step& step : steps()) {
    const std::size_t index = results.size();
    Evaluation::Results operands =
        index < inputCount ? Evaluation::Results{{inputs[index]}, {index < masks.size() ? masks[index] : Mask()}}
                           : gather(step.inputs, step.turn);
    ForwardOptions options =
        convertArguments(step.arguments, [&](Value value) { return gather({value}, step.turn).values[0]; });
    results.push_back(caller({this, &step, std::move(operands), std::move(options), training}));
    checkOutputCount(step, results.back());
  }
  return gather(outputValues(), {1, 0});  // after every step
}

std::shared_ptr<Model> ModelGraph::model() {
  Model handle(shared_from_this());
  LayerAccess::setState(handle, state_);
  return std::make_shared<Model>(handle);
}

}  // namespace lamina::detail
