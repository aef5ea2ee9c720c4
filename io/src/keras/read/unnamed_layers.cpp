#include "keras/read/unnamed_layers.hpp"

#include "keras/dialects/layer_classes.hpp"
#include "keras/dialects/shared_layers.hpp"
#include "keras/read/description.hpp"
#include "keras/read/replacements.hpp"
#include "layers/naming.hpp"

#include <algorithm>
#include <set>

namespace lamina::detail {
namespace {

class Namer {
 public:
  explicit Namer(const SavedLayers& saved) {
    for (const LayerPath& layer : saved.paths) taken_.insert(layer.name);
    for (const Config* object : saved.objects) taken_.insert(object->get<std::string>("name", ""));
  }

  Config inside(Config object) {
    if (!object.at("config").isConfig()) {
      object.set("config", named(object.at("config")));
      return object;
    }
    Config config = object.at("config").config();
    for (const std::string_view key : SavedLayers::innerKeys) {
      if (const ConfigValue* inner = config.find(key)) config.set(key, named(*inner));
    }
    object.set("config", std::move(config));
    return object;
  }

 private:
  ConfigValue named(const ConfigValue& value) {
    if (value.isList()) {
      ConfigValue::List items;
      for (const ConfigValue& item : value.list()) items.push_back(named(item));
      return items;
    }
    if (!SavedLayers::isLayer(value)) return value;
    Config object = inside(value.config());
    if (!nameOf(object).empty() || !object.at("config").isConfig()) return object;
    Config config = object.at("config").config();
    config.set("name", nameFor(object));
    object.set("config", std::move(config));
    return object;
  }

  std::string nameFor(const Config& object) {
    if (object.contains("name") || isModelClass(object) || builtInClassOf(object))
      return object.get<std::string>("name", "");
    const ConfigValue* id = object.find(SharedLayers::idKey);
    std::string unshared;
    std::string& name = id != nullptr ? byId_[id->toString()] : unshared;
    const std::string stem = snakeCase(withoutPackage(object.get<std::string>("class_name")));
    while (name.empty()) {
      std::string next = numberedName(stem, counts_[stem]++);
      if (taken_.insert(next).second) name = std::move(next);
    }
    return name;
  }

  std::set<std::string> taken_;
  std::map<std::string, long> counts_;
  std::map<std::string, std::string> byId_;
};

}  // namespace

Config withEveryLayerNamed(const Config& model) {
  const SavedLayers saved(model);
  return std::ranges::count(saved.paths, "", &LayerPath::name) == 0 ? model : Namer(saved).inside(model);
}

}  // namespace lamina::detail
