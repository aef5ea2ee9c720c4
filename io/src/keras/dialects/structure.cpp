#include "keras/dialects/structure.hpp"

#include "keras/dialects/canonical.hpp"
#include "keras/dialects/saved_call.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

bool isNumeric(const ConfigValue& value) {
  if (!value.isList()) return value.isNumber() || value.isBool();
  return !value.list().empty() && std::ranges::all_of(value.list(), isNumeric);
}

bool isTaggedArray(const ConfigValue& value) {
  const ConfigValue* tag = value.isConfig() ? value.config().find("class_name") : nullptr;
  return tag != nullptr && (*tag == "__tensor__" || *tag == "__numpy__");
}

bool isLeaf(const ConfigValue& value) {
  return (!value.isList() && !value.isConfig()) || isTaggedArray(value) || asReference(value) || isNumeric(value);
}

ConfigValue mapLeaves(const ConfigValue& structure, const std::function<ConfigValue(const ConfigValue&)>& map) {
  if (const ConfigValue* items = tupleItems(structure)) return mapLeaves(*items, map);
  if (isLeaf(structure)) return map(structure);
  if (structure.isList()) {
    ConfigValue::List items;
    for (const ConfigValue& item : structure.list()) items.push_back(mapLeaves(item, map));
    return items;
  }
  std::vector<Config::Entry> entries(structure.config().begin(), structure.config().end());
  std::ranges::sort(entries, {}, &Config::Entry::key);
  for (Config::Entry& entry : entries) entry.value = mapLeaves(entry.value, map);
  return Config(std::move(entries));
}

ConfigValue pack(const ConfigValue::List& values, const std::vector<std::string>& keys, const ConfigValue& form) {
  std::size_t next = 0;
  if (!form.isNull()) return mapLeaves(form, [&](const ConfigValue& /*blank*/) { return values.at(next++); });
  if (keys.empty()) return values.size() == 1 ? values[0] : ConfigValue(values);
  Config named;
  for (const std::string& key : keys) named.set(key, values.at(next++));
  return named;
}

}  // namespace

ConfigValue::List flatten(const ConfigValue& structure) {
  ConfigValue::List leaves;
  mapLeaves(structure, [&](const ConfigValue& leaf) { return leaves.push_back(leaf), ConfigValue(); });
  return leaves;
}

ConfigValue nestedFormOf(const ConfigValue& structure) {
  ConfigValue form = mapLeaves(structure, [](const ConfigValue& /*leaf*/) { return ConfigValue(); });
  return isNested(form) ? form : ConfigValue();
}

ConfigValue packInputs(const ConfigValue::List& values, const ModelGraph& graph) {
  return pack(values, graph.inputs().keys(), graph.inputForm());
}

ConfigValue packOutputs(const ConfigValue::List& values, const ModelGraph& graph) {
  return pack(values, graph.outputs().keys(), graph.outputForm());
}

std::optional<Tensor> asConstant(const ConfigValue& value) {
  if (!isTaggedArray(value)) return isNumeric(value) ? std::optional(tensorFromConfig(value)) : std::nullopt;
  const Config& array = value.config().at("config").config();
  return tensorFromConfig(array.at("value"), nearestDType(array.get<std::string>("dtype")));
}

ConfigValue writeConstant(const Tensor& value) {
  return Config{{"class_name", "__tensor__"},
                {"config", Config{{"value", configFromTensor(value)}, {"dtype", toString(value.dtype())}}}};
}

}  // namespace lamina::detail
