// A layer in a graph: calling it on Symbols, and the links that this makes.
#include <lamina/layers/layer.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "layers/clash.hpp"
#include "layers/evaluation.hpp"
#include "layers/sizes.hpp"

#include <unordered_set>

namespace lamina {

using namespace detail;

namespace {

/// Collects layers in order, each once.
class LayerSet {
 public:
  void add(const LayerPtr& layer) {
    if (seen_.insert(&LayerAccess::state(*layer)).second) layers_.push_back(layer);
  }
  Layers take() { return std::move(layers_); }

 private:
  std::unordered_set<const LayerState*> seen_;
  Layers layers_;
};

const LayerState::CallRecord& recordOf(const Layer& layer, std::size_t call) {
  const std::vector<LayerState::CallRecord>& calls = LayerAccess::state(layer).calls;
  if (call >= calls.size()) {
    fail<ValueError>("{} has no call {}: it was called {}", label(layer), call, countOf(calls.size(), "time"));
  }
  return calls[call];
}

std::shared_ptr<Call> livingCall(const Layer& layer, std::size_t call) {
  std::shared_ptr<Call> alive = recordOf(layer, call).call.lock();
  if (!alive) fail<ValueError>("call {} of {} is gone, as no Symbol or Model holds its output", call, label(layer));
  return alive;
}

}  // namespace

const TensorType& Symbol::type() const { return call_->outputs[index_]; }
Layer& Symbol::layer() const { return *call_->layer; }

Call::Call(LayerPtr called, Symbols symbols, CallOptions arguments, const MaskedTensors& results)
    : layer(std::move(called)), inputs(std::move(symbols)), options(std::move(arguments)) {
  for (const Tensor& output : results.values) {
    outputs.push_back(output.type());
    placeholders.push_back(mayBeSizes(output) ? output : TensorAccess::abstract(output.type()));
  }
  for (const Mask& mask : results.masks) {
    masks.push_back(mask ? Mask(TensorAccess::abstract(mask->type())) : std::nullopt);
  }
}

Call::~Call() {
  // Left to themselves, the destructors of a long chain of calls would nest as deep as it is long. So the outermost
  // one takes over the work of the others.
  static thread_local Symbols* pending = nullptr;
  Symbols operands = operandsOf(std::exchange(inputs, {}), std::exchange(options, {}));
  if (pending != nullptr) {
    pending->insert(pending->end(), std::move_iterator(operands.begin()), std::move_iterator(operands.end()));
    return;
  }
  pending = &operands;
  while (!operands.empty()) {
    const Symbol last = std::move(operands.back());
    operands.pop_back();
  }
  pending = nullptr;
}

Symbols LayerAccess::outputsOf(const std::shared_ptr<Call>& call) {
  Symbols outputs;
  for (std::size_t index = 0; index < call->outputs.size(); ++index) outputs.push_back(Symbol(call, index));
  return outputs;
}

Symbols LayerAccess::link(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                          const MaskedTensors& results) {
  layer.name();  // settled now, so that unnamed layers are numbered in the order in which they are called
  const auto call = std::make_shared<Call>(layer.share(), inputs, options, results);
  Symbols outputs = outputsOf(call);
  state(layer).calls.push_back({call, shapesOf(inputs), shapesOf(outputs)});
  for (const Symbol& operand : operandsOf(inputs, options)) state(operand.layer()).consumers.emplace_back(call);
  return outputs;
}

MaskedTensors LayerAccess::infer(const Layer& layer, const Symbols& inputs, const CallOptions& options) {
  if (inputs.empty()) fail<ValueError>("{} was called without inputs", label(layer));

  Tensors operands;
  Masks masks;
  for (const Symbol& input : inputs) {
    operands.push_back(placeholder(input));
    masks.push_back(mask(input));
  }
  const auto origins = [&] {
    std::vector<Provenance> found;
    for (const Symbol& operand : operandsOf(inputs, options)) found.push_back({operand.shape(), &operand.layer()});
    return found;
  };
  return explainingClashes(origins, [&] {
    return Evaluation::ofShapes().call(layer, operands, masks, convertArguments(options, placeholder), false);
  });
}

Symbols Layer::invoke(const Symbols& inputs, const CallOptions& options) const {
  return LayerAccess::link(*this, inputs, options, LayerAccess::infer(*this, inputs, options));
}

Symbol Layer::operator()(const Symbols& inputs, const CallOptions& options) const {
  return onlyOutput(*this, invoke(inputs, options), "invoke");
}

Symbol Layer::operator()(const Symbol& input, const CallOptions& options) const {
  return (*this)(Symbols{input}, options);
}

Layers Layer::inboundLayers() const {
  LayerSet layers;
  for (const LayerState::CallRecord& record : state_->calls) {
    const std::shared_ptr<Call> call = record.call.lock();
    if (!call) continue;
    for (const Symbol& operand : operandsOf(call->inputs, call->options)) layers.add(LayerAccess::call(operand).layer);
  }
  return layers.take();
}

Layers Layer::outboundLayers() const {
  LayerSet layers;
  for (const std::weak_ptr<Call>& consumer : state_->consumers) {
    if (const std::shared_ptr<Call> call = consumer.lock()) layers.add(call->layer);
  }
  return layers.take();
}

std::shared_ptr<Model> Layer::parentModel() const {
  const std::shared_ptr<Parent> parent = state_->parent.lock();
  return parent ? parent->model() : nullptr;
}

Symbols Layer::inputSymbols(std::size_t call) const {
  if (Symbols own = ownInputs(); call == 0 && state_->calls.empty() && !own.empty()) return own;
  const std::shared_ptr<Call> alive = livingCall(*this, call);
  return alive->inputs.empty() ? LayerAccess::outputsOf(alive) : alive->inputs;  // an input is its own
}

Symbol Layer::input(std::size_t call) const { return onlyInput(*this, inputSymbols(call), "inputSymbols"); }

Shapes Layer::inputShapes(std::size_t call) const {
  if (state_->calls.empty()) return shapesOf(inputSymbols(call));
  const LayerState::CallRecord& record = recordOf(*this, call);
  return record.inputs.empty() ? record.outputs : record.inputs;
}

Shape Layer::inputShape(std::size_t call) const { return onlyInput(*this, inputShapes(call), "inputShapes"); }

Symbols Layer::outputSymbols(std::size_t call) const {
  if (Symbols own = ownOutputs(); call == 0 && state_->calls.empty() && !own.empty()) return own;
  return LayerAccess::outputsOf(livingCall(*this, call));
}

Symbol Layer::output(std::size_t call) const { return onlyOutput(*this, outputSymbols(call), "outputSymbols"); }

Shapes Layer::outputShapes(std::size_t call) const {
  return state_->calls.empty() ? shapesOf(outputSymbols(call)) : recordOf(*this, call).outputs;
}

Shape Layer::outputShape(std::size_t call) const { return onlyOutput(*this, outputShapes(call), "outputShapes"); }

void Layer::buildFromInboundLayers(std::size_t call) const { build(recordOf(*this, call).inputs); }

Shape Layer::computeOutputShapeFromInboundLayers(std::size_t call) const {
  const Shapes& inputs = recordOf(*this, call).inputs;
  if (inputs.empty()) return outputShape(call);  // an input has no layers before it
  return onlyOutput(*this, computeOutputShape(inputs), "outputShapes");
}

}  // namespace lamina
