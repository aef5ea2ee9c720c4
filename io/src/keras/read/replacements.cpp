#include "keras/read/replacements.hpp"

#include "core/fail.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/dialects/shared_layers.hpp"
#include "keras/read/description.hpp"
#include "layers/registry.hpp"
#include "layers/state.hpp"

#include <algorithm>

namespace lamina::detail {

namespace {

/// Of a Lambda that has only that, or of one of TensorFlow's ops.
std::string functionNameOf(const Config& object) {
  const ConfigValue& config = object.at("config");
  ConfigValue function = config.isConfig() ? config.config().get<ConfigValue>("function", {}) : ConfigValue();
  if (function.isConfig()) function = function.config().get<ConfigValue>("config", {});
  return function.isText() ? function.text() : "";
}

}  // namespace

SavedLayers::SavedLayers(const Config& model) { addInside(model, ""); }

bool SavedLayers::hasNamed(std::string_view wanted) const {
  return std::ranges::any_of(paths,
                             [&](const LayerPath& layer) { return layer.path == wanted || layer.name == wanted; });
}

std::vector<std::size_t> SavedLayers::findAll(std::string_view wanted) const {
  if (hasNamed(wanted)) return findLayers(paths, wanted);
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < objects.size() && !wanted.empty(); ++index) {
    const auto isWanted = [&](const std::string& name) { return name == wanted || withoutPackage(name) == wanted; };
    if (isWanted(objects[index]->get<std::string>("class_name")) || isWanted(functionNameOf(*objects[index])))
      found.push_back(index);
  }
  return found;
}

void SavedLayers::addInside(const Config& object, const std::string& path) {
  const ConfigValue& config = object.at("config");
  if (!config.isConfig()) return add(config, path);
  for (const std::string_view key : innerKeys) {
    if (const ConfigValue* inner = config.config().find(key)) add(*inner, path);
  }
}

void SavedLayers::add(const ConfigValue& value, const std::string& outer) {
  if (value.isList()) {
    for (const ConfigValue& item : value.list()) add(item, outer);
  } else if (isLayer(value)) {
    const std::string name = nameOf(value.config());
    const std::string path = joinPath(outer, name);
    paths.push_back({path, name});
    objects.push_back(&value.config());
    addInside(value.config(), path);
  }
}

Replacements::Replacements(const Config& model, const std::vector<Replacement>& wanted) {
  if (wanted.empty()) return;
  const SavedLayers saved(model);
  std::map<std::string, LayerPtr> ofKinds;
  for (const Replacement& replacement : wanted) {
    if (dynamic_cast<const Model*>(replacement.layer.get()) != nullptr) {
      fail<ValueError>("{} can be replaced by one layer, but not by a model", quote(replacement.name));
    }
    std::vector<std::size_t> found = saved.findAll(replacement.name);
    if (found.empty()) found = findLayers(saved.paths, replacement.name);  // which says what there is
    const bool isOfKind = !saved.hasNamed(replacement.name);
    for (const std::size_t index : found) {
      const Config& object = *saved.objects[index];
      // A shared layer is saved in full in each model that has it.
      if (!isOfKind && !isSameLayer(object, *saved.objects[found[0]]))
        refuseAmbiguous(saved.paths[found[0]], saved.paths[index]);
      if (isModelClass(object) || object.at("class_name") == "InputLayer") {
        fail<ValueError>("{} is an input or a model, which cannot be replaced", quote(replacement.name));
      }
      // One for a single layer goes before one for its kind.
      if ((isOfKind ? ofKinds : byPath_).emplace(saved.paths[index].path, replacement.layer).first->second !=
          replacement.layer) {
        fail<ValueError>("the layer {} is replaced twice", quote(saved.paths[index].path));
      }
    }
  }
  byPath_.merge(ofKinds);
}

LayerPtr Replacements::makeFor(const std::string& path) const {
  const auto found = byPath_.find(path);
  if (found == byPath_.end()) return nullptr;
  // With a state of its own, so that the same options can load many models.
  return remake(*found->second, [](const Layer& other) {
    LayerPtr copy = other.share();
    if (dynamic_cast<const Model*>(&other) == nullptr) LayerAccess::setState(*copy, std::make_shared<LayerState>());
    return copy;
  });
}

}  // namespace lamina::detail
