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

void Assignments::add(const Layer& layer, const std::vector<VariablePtr>& variables,
                      const std::vector<StoredArray>& arrays) {
  if (variables.size() != arrays.size()) {
    fail<FormatError>("{} has {}, but the file has {} for it", label(layer), countOf(variables.size(), "weight"),
                      arrays.size());
  }
  for (std::size_t index = 0; index < variables.size(); ++index) {
    const TensorType& type = variables[index]->type();
    const auto& [file, path] = arrays[index];
    if (const Shape stored = file.shape(path); stored != type.shape) {
      fail<FormatError>("{}: its weight {} has the shape {}, but the file's {} has {}", label(layer),
                        quote(variables[index]->name()), type.shape, quote(path), stored);
    }
    values_.emplace_back(variables[index], file.read(path, type.dtype));
  }
}

void Assignments::commit() {
  for (const auto& [variable, value] : values_) variable->assign(value);
}

}  // namespace lamina::detail
