#include "weights/weights.hpp"

#include "core/fail.hpp"
#include "models/model_graph.hpp"

#include <unordered_set>

namespace lamina::detail {

void LayerOrder::set(const Model& model, const Layers& layers) {
  Layers& kept = orders_[LayerAccess::sharedState(model)];
  std::unordered_set<const LayerState*> seen;
  for (const LayerPtr& layer : layers) {
    const bool isInModel = ModelGraph::of(model).find(layer->name()) != nullptr;
    if (isInModel && seen.insert(&LayerAccess::state(*layer)).second) kept.push_back(layer);
  }
}

Layers LayerOrder::of(const Model& model) const {
  const auto found = orders_.find(LayerAccess::sharedState(model));
  return found != orders_.end() ? found->second : model.layers();
}

void LayerOrder::setSavedClass(const Layer& layer, std::string className) {
  savedClasses_[LayerAccess::sharedState(layer)] = std::move(className);
}

std::string LayerOrder::savedClassOf(const Layer& layer) const {
  const auto found = savedClasses_.find(LayerAccess::sharedState(layer));
  return found != savedClasses_.end() ? found->second : layer.className();
}

void Assignments::checkCount(const Layer& layer, std::size_t needed, std::size_t stored) {
  if (needed != stored)
    fail<FormatError>("{} has {}, but the file has {} for it", label(layer), countOf(needed, "weight"), stored);
}

void Assignments::add(const Layer& layer, const VariablePtr& variable, const StoredArray& array,
                      const std::optional<Tensor>& converted) {
  const TensorType& type = variable->type();
  if ((converted ? converted->shape() : array.file.shape(array.path)) != type.shape) {
    fail<FormatError>("{}: its weight {} has the shape {}, but the file's {} has {}", label(layer),
                      quote(variable->name()), type.shape, quote(array.path), array.file.shape(array.path));
  }
  values_.emplace_back(variable, converted ? *converted : array.file.read(array.path, type.dtype));
}

void Assignments::commit() {
  for (const auto& [variable, value] : values_) variable->assign(value);
  for (const auto& [vocabulary, contents] : vocabularies_) vocabulary->assign(contents);
}

}  // namespace lamina::detail
