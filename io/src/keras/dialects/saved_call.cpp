#include "keras/dialects/saved_call.hpp"

#include "keras/dialects/canonical.hpp"

#include <algorithm>
#include <map>

namespace lamina::detail {
namespace {

/// Stands where a layer's name would, if an op's argument is a constant. The value is in the place of the output.
constexpr const char* constantName = "_CONSTANT_VALUE";

/// [name, call, output], and in Keras 2's calls the keyword arguments after them.
bool isTriple(const ConfigValue& value) {
  if (!value.isList() || value.list().size() < 3 || value.list().size() > 4) return false;
  return value.list()[0] == constantName ||
         (value.list()[0].isText() && value.list()[1].isInteger() && value.list()[2].isInteger());
}

void collect(const ConfigValue& value, std::vector<Reference>& found) {
  if (std::optional<Reference> reference = asReference(value)) {
    found.push_back(std::move(*reference));
  } else if (value.isList()) {
    for (const ConfigValue& item : value.list()) collect(item, found);
  } else if (value.isConfig()) {
    std::map<std::string_view, const ConfigValue*> sorted;
    for (const auto& [key, item] : value.config()) sorted.emplace(key, &item);
    for (const auto& entry : sorted) collect(*entry.second, found);
  }
}

/// Keras 2 repeats them after each input.
Config firstKeywords(const ConfigValue& inputs) {
  if (isTriple(inputs)) {
    return inputs.list().size() == 4 && !inputs.list()[3].isNull() ? inputs.list()[3].config() : Config();
  }
  if (!inputs.isConfig() && !inputs.isList()) return {};
  if (inputs.isConfig()) return inputs.config().empty() ? Config() : firstKeywords(inputs.config().begin()->value);
  return inputs.list().empty() ? Config() : firstKeywords(inputs.list()[0]);
}

}  // namespace

SavedCall readCall(const ConfigValue& node) {
  if (node.isConfig() && node.config().contains("args")) {
    const Config& call = node.config();
    return {call.at("args").list(), call.get<Config>("kwargs", {}), true, call.get(fixedModeKey, false)};
  }
  const bool hasOneInput = node.isList() && node.list().size() == 1;
  return {ConfigValue::List(1, withTensorsTagged(hasOneInput ? node.list()[0] : node)),
          withTensorsTagged(firstKeywords(node)).config(), false, true};
}

std::optional<Reference> asReference(const ConfigValue& value) {
  const ConfigValue* tag = value.isConfig() ? value.config().find("class_name") : nullptr;
  if (tag == nullptr || *tag != "__keras_tensor__") return std::nullopt;
  const Config& tensor = value.config().at("config").config();
  const ConfigValue history = untagged(tensor.at("keras_history"));
  if (!isTriple(history)) throw FormatError("a tensor's keras_history is not [layer, call, output]");
  return Reference{history.list()[0].text(), history.list()[1].as<std::int64_t>(), history.list()[2].as<std::size_t>(),
                   tensor.get<ConfigValue>("shape", {}), tensor.get<ConfigValue>("dtype", {})};
}

std::vector<Reference> referencesIn(const ConfigValue& value) {
  std::vector<Reference> found;
  collect(value, found);
  return found;
}

std::vector<Reference> referencesIn(const SavedCall& call) {
  std::vector<Reference> found;
  for (const ConfigValue& argument : call.args) collect(argument, found);
  for (const Config::Entry& keyword : call.kwargs) collect(keyword.value, found);
  return found;
}

ConfigValue withTensorsTagged(const ConfigValue& value) {
  if (isTriple(value)) {
    if (value.list()[0] == constantName) return value.list()[2];
    const ConfigValue::List history(value.list().begin(), value.list().begin() + 3);
    return Config{{"class_name", "__keras_tensor__"}, {"config", Config{{"keras_history", history}}}};
  }
  if (value.isList() && isNested(value)) {
    ConfigValue::List items;
    for (const ConfigValue& item : value.list()) items.push_back(withTensorsTagged(item));
    return items;
  }
  if (!value.isConfig()) return value;
  std::vector<Config::Entry> entries;
  for (const auto& [key, item] : value.config()) entries.push_back({key, withTensorsTagged(item)});
  return Config(std::move(entries));
}

}  // namespace lamina::detail
