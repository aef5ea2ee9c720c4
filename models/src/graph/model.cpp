#include <lamina/layers/core.hpp>
#include <lamina/models/model.hpp>
#include <lamina/models/sequential.hpp>

#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "models/hub_origin.hpp"
#include "models/model_graph.hpp"

namespace lamina {

using namespace detail;

namespace {

const ModelGraph& wired(const Model& model) {
  const ModelGraph& graph = ModelGraph::of(model);
  if (!graph.isWired()) fail<ValueError>("the model {} has no input shape yet", quote(model.name()));
  return graph;
}

}  // namespace

Endpoints::Endpoints(const std::map<std::string, Symbol>& named) {
  for (const auto& [key, symbol] : named) {
    keys_.push_back(key);
    symbols_.push_back(symbol);
  }
}

Model::Model(const Endpoints& inputs, const Endpoints& outputs, const ModelOptions& options)
    : LayerOf(options.name), graph_(std::make_shared<ModelGraph>(LayerAccess::sharedState(*this), false)) {
  ModelGraph::of(*this).connect(inputs, outputs, {});
}

Model::Model(const ModelOptions& options)
    : LayerOf(options.name), graph_(std::make_shared<ModelGraph>(LayerAccess::sharedState(*this), true)) {}

Model::Model(std::shared_ptr<ModelGraph> graph) : LayerOf(std::string()), graph_(std::move(graph)) {}

std::string Model::className() const {
  if (const HubOrigin* origin = hubOriginOf(*this)) return origin->object.get<std::string>("class_name");
  return ModelGraph::of(*this).isSequential() ? "Sequential" : "Functional";
}

const Symbols& Model::inputs() const { return wired(*this).inputs().symbols(); }
const Symbols& Model::outputs() const { return wired(*this).outputs().symbols(); }
Symbol Model::input() const { return onlyInput(*this, inputs(), "inputs"); }
Symbol Model::output() const { return onlyOutput(*this, outputs(), "outputs"); }
Symbols Model::ownInputs() const { return ModelGraph::of(*this).inputs().symbols(); }
Symbols Model::ownOutputs() const { return ModelGraph::of(*this).outputs().symbols(); }

std::vector<std::string> Model::inputNames() const {
  std::vector<std::string> names = wired(*this).inputs().keys();
  while (names.size() < inputs().size()) names.push_back(ModelGraph::of(*this).steps()[names.size()].layer->name());
  return names;
}

std::vector<std::string> Model::outputNames() const {
  std::vector<std::string> names = wired(*this).outputs().keys();
  while (names.size() < outputs().size()) names.push_back(outputs()[names.size()].layer().name());
  return names;
}

Layers Model::layers() const {
  Layers layers;
  for (const LayerState::Sublayer& inner : LayerAccess::state(*this).sublayers) layers.push_back(inner.layer);
  return layers;
}

Layer& Model::layer(std::string_view name) const {
  Layer* found = ModelGraph::of(*this).find(name);
  if (found != nullptr) return *found;
  std::vector<std::string> names;
  for (const LayerPtr& inner : layers()) names.push_back(inner->name());
  fail<ValueError>("the model {} has no layer named {}{}", quote(this->name()), quote(name), didYouMean(name, names));
}

Tensors Model::forward(const Tensors& inputs, Context& context) const {
  Evaluation& evaluation = Evaluation::of(context);
  if (evaluation.graphStandIn) {
    Evaluation::setOutputMasks(context, {});
    return evaluation.graphStandIn(inputs);
  }
  MaskedTensors results =
      ModelGraph::of(*this).run(evaluation, inputs, context.masks(), context.training(), Evaluation::quirksOf(context));
  Evaluation::setOutputMasks(context, std::move(results.masks));
  Evaluation::leaveOnInputs(context, std::move(results.leftOnInputs));
  return std::move(results.values);
}

Masks Model::computeMask(const Tensors& inputs, const Masks& masks) const {
  Evaluation evaluation = Evaluation::eager();
  return ModelGraph::of(*this).run(evaluation, inputs, masks, false).masks;
}

Sequential::Sequential(const Shape& inputShape, const ModelOptions& options) : Sequential(Input(inputShape), options) {}

Sequential::Sequential(const Symbol& input, const ModelOptions& options) : LayerOf(options) {
  ModelGraph::of(*this).start(input);
}

Sequential& Sequential::add(const Layer& layer) {
  ModelGraph::of(*this).append(layer);
  return *this;
}

}  // namespace lamina
