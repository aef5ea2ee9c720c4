#include "keras/dialects/shared_layers.hpp"

#include "core/fail.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

bool equalButForIds(const ConfigValue& left, const ConfigValue& right) {
  if (left.isList() && right.isList()) return std::ranges::equal(left.list(), right.list(), equalButForIds);
  if (!left.isConfig() || !right.isConfig()) return left == right;
  const auto sizeOf = [](const Config& config) {
    return config.size() - (config.contains(SharedLayers::idKey) ? 1 : 0);
  };
  return sizeOf(left.config()) == sizeOf(right.config()) &&
         std::ranges::all_of(left.config(), [&](const Config::Entry& entry) {
           const ConfigValue* other = right.config().find(entry.key);
           return entry.key == SharedLayers::idKey || (other != nullptr && equalButForIds(entry.value, *other));
         });
}

}  // namespace

bool isSameLayer(const Config& left, const Config& right) {
  return left.at("class_name") == right.at("class_name") && equalButForIds(left.at("config"), right.at("config"));
}

LayerPtr SharedLayers::find(const Config& object, const std::string& name) {
  const ConfigValue* id = object.find(idKey);
  if (id == nullptr) return nullptr;
  if (const auto known = byId_.find(id->toString()); known != byId_.end()) {
    if (!isSameLayer(*known->second.object, object)) throw FormatError("it has the id of a layer with another config");
    return known->second.layer;
  }
  if (object.contains(completeKey)) return nullptr;

  std::vector<Occurrence> candidates;
  for (auto [entry, end] = unmarked_.equal_range(name); entry != end; ++entry) {
    if (isSameLayer(*entry->second.object, object)) candidates.push_back(entry->second);
  }
  if (candidates.empty()) return nullptr;
  const Layer& first = *candidates[0].layer;
  if (candidates.size() > 1 && (!first.isBuilt() || first.paramCount() > 0)) {
    fail<FormatError>("it is shared, but the file does not say with which of {} layers like it", candidates.size());
  }
  return byId_.emplace(id->toString(), candidates[0]).first->second.layer;
}

void SharedLayers::add(const Config& object, const std::string& name, const LayerPtr& layer) {
  if (const ConfigValue* id = object.find(idKey)) {
    byId_.emplace(id->toString(), Occurrence{&object, layer});
  } else {
    unmarked_.emplace(name, Occurrence{&object, layer});
  }
}

}  // namespace lamina::detail
