#include "keras/weights/weights.hpp"

#include "core/fail.hpp"
#include "models/model_graph.hpp"

namespace lamina::detail {

void SavedTraits::setClass(const Layer& layer, std::string className) {
  classes_[LayerAccess::sharedState(layer)] = std::move(className);
}

std::string SavedTraits::classOf(const Layer& layer) const {
  const auto found = classes_.find(LayerAccess::sharedState(layer));
  return found != classes_.end() ? found->second : layer.className();
}

void SavedTraits::setTrainable(const Layer& layer, bool trainable) {
  trainable_[LayerAccess::sharedState(layer)] = trainable;
}

bool SavedTraits::isTrainable(const Layer& layer) const {
  const auto found = trainable_.find(LayerAccess::sharedState(layer));
  return found != trainable_.end() ? found->second : layer.isTrainable();
}

void Assignments::refuse(const std::vector<VariablePtr>& variables, const std::string& reason) {
  if (!leniency_->skipsMismatch) throw FormatError(reason);
  for (const VariablePtr& variable : variables) leniency_->reasons[variable] = reason;
}

bool Assignments::acceptsCount(const Layer& layer, std::size_t needed, std::size_t stored) {
  if (needed == stored) return true;
  std::vector<VariablePtr> variables;
  for (const HeldVariable& held : variablesOf(layer)) variables.push_back(held.variable);
  refuse(variables,
         fmt::format("{} has {}, but the file has {} for it", label(layer), countOf(needed, "weight"), stored));
  return false;
}

void Assignments::add(const Layer& layer, const VariablePtr& variable, const StoredArray& array,
                      const std::optional<Tensor>& converted) {
  const TensorType& type = variable->type();
  if ((converted ? converted->shape() : array.shape()) != type.shape) {
    return refuse({variable}, fmt::format("{}: its weight {} has the shape {}, but the file's {} has {}", label(layer),
                                          quote(variable->name()), type.shape, quote(array.path), array.shape()));
  }
  add(variable, converted ? *converted : array.read(type.dtype));
}

}  // namespace lamina::detail
