#include "keras/write/inlining.hpp"

#include <map>

namespace lamina::detail {
namespace {

struct Census {
  std::map<const LayerState*, std::set<const LayerState*>> parents;
  std::map<std::string, std::set<const LayerState*>> namesakes;

  void visit(const Model& model) {
    for (const LayerPtr& layer : model.layers()) {
      if (layer->className() == "InputLayer") continue;  // each exported model gets new ones
      const LayerState* state = &LayerAccess::state(*layer);
      const bool isNew = !parents.contains(state);
      parents[state].insert(&LayerAccess::state(model));
      namesakes[layer->name()].insert(state);
      if (const auto* nested = dynamic_cast<const Model*>(layer.get()); nested != nullptr && isNew) visit(*nested);
    }
  }

  void addModelsAround(const LayerState* layer, std::set<const LayerState*>& models) const {
    const auto found = parents.find(layer);
    if (found == parents.end()) return;
    for (const LayerState* parent : found->second) {
      if (models.insert(parent).second) addModelsAround(parent, models);
    }
  }
};

}  // namespace

Inlining::Inlining(const Model& outermost) {
  Census census;
  census.visit(outermost);
  for (const auto& [layer, parents] : census.parents) {
    if (parents.size() > 1) census.addModelsAround(layer, models);
  }
  for (const auto& [name, layers] : census.namesakes) {
    if (layers.size() > 1) ambiguousNames.insert(name);
  }
}

}  // namespace lamina::detail
