#include "containers/tensorflow/graph_json.hpp"

#include "files/base64.hpp"
#include "io/json.hpp"

namespace lamina::detail::tf {
namespace {

using ConstantsByName = std::map<std::string, StoredArray>;

/// Integers are text, and text is in Base64.
ConfigValue readJsonItem(std::string_view kind, const ConfigValue& item) {
  if (kind == "i") return (item.isText() ? parseJson(item.text()) : item).as<std::int64_t>();
  if (kind == "f" && item.isText()) return parseJson(item.text());  // an infinity
  if (kind == "s") return fromBase64(item.text());
  if (kind == "type") return item.isText() ? nameOfType(item.text()) : nameOfType(item.as<std::int64_t>());
  if (kind == "func") return item.config().at("name");
  if (kind != "shape") return item;
  if (item.config().get("unknownRank", false)) return {};
  Shape shape;
  for (const ConfigValue& dim : item.config().get<ConfigValue::List>("dim", {})) {
    const auto size = readJsonItem("i", dim.config().get<ConfigValue>("size", 0)).as<std::int64_t>();
    shape.append(size < 0 ? None : Dim(size));
  }
  return shape;
}

std::vector<NodeDef> readJsonNodes(const ConfigValue::List& list, const ConstantsByName& constants) {
  std::vector<NodeDef> nodes;
  for (const ConfigValue& item : list) {
    const Config& saved = item.config();
    NodeDef node{saved.get<std::string>("name"), saved.get<std::string>("op"),
                 saved.get<std::vector<std::string>>("input", {})};
    std::vector<Config::Entry> attributes;
    for (const auto& [name, value] : saved.get<Config>("attr", {})) {
      if (mattersToResult(name)) attributes.push_back({name, readAttributeJson(value.config())});
    }
    node.attributes = Config(std::move(attributes));
    if (const auto found = constants.find(node.name); found != constants.end()) node.value = found->second;
    nodes.push_back(std::move(node));
  }
  return nodes;
}

FunctionDef readJsonFunction(const Config& saved, const ConstantsByName& constants) {
  FunctionDef function;
  const auto signature = saved.get<Config>("signature");
  for (const Config& argument : signature.get<std::vector<Config>>("inputArg", {}))
    function.arguments.push_back(argument.get<std::string>("name"));
  function.nodes = readJsonNodes(saved.get<ConfigValue::List>("nodeDef", {}), constants);
  for (const Config& result : signature.get<std::vector<Config>>("outputArg", {}))
    function.results.push_back(saved.at("ret").config().get<std::string>(result.get<std::string>("name")));
  return function;
}

}  // namespace

ConfigValue readAttributeJson(const Config& attribute) {
  if (attribute.empty()) return {};
  const auto& [kind, value] = *attribute.begin();
  if (kind != "list") return readJsonItem(kind, value);
  ConfigValue::List items;
  for (const auto& [itemKind, ofKind] : value.config()) {
    for (const ConfigValue& item : ofKind.list()) items.push_back(readJsonItem(itemKind, item));
  }
  return items;
}

GraphDef readGraphJson(const Config& graph, const std::vector<StoredArray>& constants) {
  const auto byName = std::make_shared<ConstantsByName>();
  for (const StoredArray& array : constants) byName->emplace(array.path, array);
  GraphDef read{readJsonNodes(graph.get<ConfigValue::List>("node"), *byName), {}};
  for (const ConfigValue& function : graph.get<Config>("library", {}).get<ConfigValue::List>("function", {})) {
    read.functions.emplace(function.config().at("signature").config().get<std::string>("name"),
                           [=] { return readJsonFunction(function.config(), *byName); });
  }
  return read;
}

}  // namespace lamina::detail::tf
