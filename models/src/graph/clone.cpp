#include <lamina/layers/core.hpp>
#include <lamina/models/sequential.hpp>

#include "core/tensor_access.hpp"
#include "layers/constant.hpp"
#include "layers/registry.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

namespace lamina {

using namespace detail;

namespace {

/// A layer that is used in several places has one clone.
class Cloner : public std::enable_shared_from_this<Cloner> {
 public:
  LayerPtr clone(const Layer& layer) {
    LayerPtr& known = clones_[LayerAccess::sharedState(layer)];
    if (known) return known;
    if (const auto* model = dynamic_cast<const Model*>(&layer)) return known = cloneWhole(*model).share();
    // A layer that is built only later must not keep all the others alive.
    return known = cloneLayer(layer, [self = weak_from_this()](const Layer& inner) {
             const std::shared_ptr<Cloner> cloner = self.lock();
             return (cloner ? cloner : std::make_shared<Cloner>())->clone(inner);
           });
  }

  Model cloneWhole(const Model& model) {
    checkIsGraph(model, "clone it");
    Model copy = ModelGraph::of(model).isSequential() ? cloneSequential(model) : cloneFunctional(model);
    ModelGraph::of(copy).hubOrigin = ModelGraph::of(model).hubOrigin;
    LayerState& state = LayerAccess::state(copy);
    state.trainable = model.isTrainable();
    state.common.activityRegularizer = LayerAccess::state(model).common.activityRegularizer;
    return copy;
  }

 private:
  static Symbol cloneInput(const Model& model, std::size_t index) {
    const Symbol& input = model.inputs()[index];
    const LayerPtr layer = cloneLayer(*ModelGraph::of(model).steps()[index].layer, {});
    return LayerAccess::link(*layer, {}, {}, {{TensorAccess::abstract(input.type())}, {LayerAccess::mask(input)}})[0];
  }

  Model cloneSequential(const Model& model) {
    const ModelGraph& graph = ModelGraph::of(model);
    const ModelOptions options{.name = model.name()};
    Sequential copy = graph.isWired() ? Sequential(cloneInput(model, 0), options) : Sequential(options);
    for (const LayerPtr& layer : graph.sequence()) copy.add(*clone(*layer));
    return copy;
  }

  Model cloneFunctional(const Model& model) {
    const ModelGraph& graph = ModelGraph::of(model);
    ModelGraph::Extras extras{.inputForm = graph.inputForm(), .outputForm = graph.outputForm()};
    std::vector<Symbols> results;
    const auto symbolFor = [&](ModelGraph::Value value) { return results[value.step].at(value.output); };
    const auto symbolsFor = [&](const std::vector<ModelGraph::Value>& values) {
      Symbols symbols;
      std::ranges::transform(values, std::back_inserter(symbols), symbolFor);
      return symbols;
    };
    Symbols inputs;
    for (const ModelGraph::Step& step : graph.steps()) {
      if (results.size() < model.inputs().size()) {
        results.push_back({inputs.emplace_back(cloneInput(model, results.size()))});
        clones_[LayerAccess::sharedState(*step.layer)] = inputs.back().layer().share();
      } else if (const Tensor* constant = ConstantLayer::valueOf(*step.layer)) {
        results.push_back({ConstantLayer::make(*constant)});
      } else {
        results.push_back(
            clone(*step.layer)->invoke(symbolsFor(step.inputs), convertArguments(step.arguments, symbolFor)));
        const std::string kind = step.layer->className();
        if (kind == "AddLoss" || kind == "AddMetric") extras.measures.push_back(results.back()[0]);
      }
    }
    for (const LayerPtr& layer : model.layers()) extras.order.push_back(clone(*layer));
    return ModelGraph::assemble(likewise(graph.inputs(), inputs),
                                likewise(graph.outputs(), symbolsFor(graph.outputValues())), model.name(), extras);
  }

  static Endpoints likewise(const Endpoints& original, const Symbols& symbols) {
    std::map<std::string, Symbol> named;
    for (const std::string& key : original.keys()) named.emplace(key, symbols[named.size()]);
    return named.empty() ? Endpoints(symbols) : Endpoints(named);
  }

  std::map<std::shared_ptr<LayerState>, LayerPtr> clones_;
};

}  // namespace

Model cloneModel(const Model& model) { return std::make_shared<Cloner>()->cloneWhole(model); }

}  // namespace lamina
