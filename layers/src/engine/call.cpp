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

Links::CallShapes recordOf(const Layer& layer, std::size_t call) {
  const Links& links = LayerAccess::state(layer).links;
  std::optional<Links::CallShapes> shapes = links.shapesOf(call);
  if (!shapes) {
    fail<ValueError>("{} has no call {}: it was called {}", label(layer), call, countOf(links.callCount(), "time"));
  }
  return std::move(*shapes);
}

bool wasCalled(const Layer& layer) { return LayerAccess::state(layer).links.callCount() != 0; }

std::shared_ptr<Call> livingCall(const Layer& layer, std::size_t call) {
  recordOf(layer, call);  // refuses one that was never made
  std::shared_ptr<Call> alive = LayerAccess::state(layer).links.call(call);
  if (!alive) fail<ValueError>("call {} of {} is gone, as no Symbol or Model holds its output", call, label(layer));
  return alive;
}

}  // namespace

Call& Symbol::call() const {
  if (!call_) throw ValueError("the Symbol was moved from");
  return *call_;
}

const TensorType& Symbol::type() const { return call().outputs[index_]; }
Layer& Symbol::layer() const { return *call().layer; }

Call::Call(LayerPtr called, Symbols symbols, CallOptions arguments, const MaskedTensors& results)
    : layer(std::move(called)), inputs(std::move(symbols)), options(std::move(arguments)) {
  for (const Tensor& output : results.values) {
    outputs.push_back(output.type());
    placeholders.push_back(asPlaceholder(output));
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
  state(layer).links.addCall(call, {shapesOf(inputs), shapesOf(outputs)});
  for (const Symbol& operand : operandsOf(inputs, options)) state(operand.layer()).links.addConsumer(call);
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
  for (const std::shared_ptr<Call>& call : checkedState().links.calls()) {
    for (const Symbol& operand : operandsOf(call->inputs, call->options)) layers.add(LayerAccess::call(operand).layer);
  }
  return layers.take();
}

Layers Layer::outboundLayers() const {
  LayerSet layers;
  for (const std::shared_ptr<Call>& call : checkedState().links.consumers()) layers.add(call->layer);
  return layers.take();
}

std::shared_ptr<Model> Layer::parentModel() const {
  const std::shared_ptr<Parent> parent = checkedState().links.parent();
  return parent ? parent->model() : nullptr;
}

Symbols Layer::inputSymbols(std::size_t call) const {
  if (Symbols own = ownInputs(); call == 0 && !wasCalled(*this) && !own.empty()) return own;
  const std::shared_ptr<Call> alive = livingCall(*this, call);
  return alive->inputs.empty() ? LayerAccess::outputsOf(alive) : alive->inputs;  // an input is its own
}

Symbol Layer::input(std::size_t call) const { return onlyInput(*this, inputSymbols(call), "inputSymbols"); }

Shapes Layer::inputShapes(std::size_t call) const {
  if (!wasCalled(*this)) return shapesOf(inputSymbols(call));
  const Links::CallShapes record = recordOf(*this, call);
  return record.inputs.empty() ? record.outputs : record.inputs;
}

Shape Layer::inputShape(std::size_t call) const { return onlyInput(*this, inputShapes(call), "inputShapes"); }

Symbols Layer::outputSymbols(std::size_t call) const {
  if (Symbols own = ownOutputs(); call == 0 && !wasCalled(*this) && !own.empty()) return own;
  return LayerAccess::outputsOf(livingCall(*this, call));
}

Symbol Layer::output(std::size_t call) const { return onlyOutput(*this, outputSymbols(call), "outputSymbols"); }

Shapes Layer::outputShapes(std::size_t call) const {
  return !wasCalled(*this) ? shapesOf(outputSymbols(call)) : recordOf(*this, call).outputs;
}

Shape Layer::outputShape(std::size_t call) const { return onlyOutput(*this, outputShapes(call), "outputShapes"); }

void Layer::buildFromInboundLayers(std::size_t call) const { build(recordOf(*this, call).inputs); }

Shape Layer::computeOutputShapeFromInboundLayers(std::size_t call) const {
  const Shapes inputs = recordOf(*this, call).inputs;
  if (inputs.empty()) return outputShape(call);  // an input has no layers before it
  return onlyOutput(*this, computeOutputShape(inputs), "outputShapes");
}

}  // namespace lamina
