#include "keras/dialects/saved_names.hpp"

#include "keras/dialects/mask_ops.hpp"
#include "layers/state.hpp"

#include <algorithm>
#include <set>

namespace lamina::detail {
namespace {

void collectNames(const Layer& layer, std::set<std::string>& names) {
  names.insert(layer.name());
  for (const LayerState::Sublayer& inner : LayerAccess::state(layer).sublayers) collectNames(*inner.layer, names);
}

std::string legalName(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter == '/' || letter == '\0'; }, '_');
  return name == "." ? "_" : name;  // to HDF5, "." is the group itself
}

}  // namespace

std::set<std::string> namesIn(const Layer& layer) {
  std::set<std::string> names;
  collectNames(layer, names);
  return names;
}

SavedNames::SavedNames(const Model& model) {
  // Chosen across all the nested models at once, as they may share a layer.
  const std::set<std::string> names = namesIn(model);
  const std::set<std::string> atRisk = namesThatMaskOpsMayTake(model);
  std::set<std::string> taken = names;
  for (const std::string& name : names) {
    std::string legal = legalName(name);
    if (legal == name && !atRisk.contains(name)) continue;
    while (!taken.insert(legal).second) legal += '_';
    replacements_.emplace(name, legal);
  }
}

std::string SavedNames::of(const Layer& layer) const {
  const auto found = replacements_.find(layer.name());
  return found != replacements_.end() ? found->second : legalName(layer.name());
}

}  // namespace lamina::detail
