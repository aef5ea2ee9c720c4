#include "keras/dialects/hub_classes.hpp"

#include <map>

namespace lamina::detail {
namespace {

bool isInHubPackage(std::string_view name, char separator) {
  const std::string_view package = name.substr(0, name.find(separator));
  return package == "keras_hub" || package == "keras_nlp";
}

Config hubKeys(const std::string& module, const std::string& className, bool isRegistered) {
  return {{"module", "keras_hub." + module},
          {"class_name", className},
          {"registered_name", (isRegistered ? "keras_hub>" : "") + className}};
}

}  // namespace

bool isFromHub(const Config& object) {
  return isInHubPackage(object.get<std::string>("module", ""), '.') ||
         isInHubPackage(object.get<std::string>("registered_name", ""), '>');
}

bool isHubModelClass(const Config& object) {
  if (!isFromHub(object) || !object.at("config").isConfig()) return false;
  return object.get<std::string>("class_name").ends_with("Backbone") ||
         object.at("config").config().contains("backbone");
}

Config hubLayerKeys(const std::string& className) {
  static const std::map<std::string, std::string> unexported{{"LlamaLayerNorm", "llama.llama_layernorm"},
                                                             {"LlamaTransformerDecoder", "llama.llama_decoder"},
                                                             {"ViTEncoder", "vit.vit_layers"},
                                                             {"ViTPatchingAndEmbedding", "vit.vit_layers"}};
  const auto found = unexported.find(className);
  return found != unexported.end() ? hubKeys("src.models." + found->second, className, false)
                                   : hubKeys("layers", className, true);
}

Config hubModelKeys(const std::string& className) { return hubKeys("models", className, true); }

Config approximateGelu() {
  return {{"module", "builtins"},
          {"class_name", "function"},
          {"config", "keras_hub>gelu_approximate"},
          {"registered_name", "function"}};
}

bool isApproximateGelu(const ConfigValue& value) {
  const ConfigValue name = value.isConfig() ? value.config().get<ConfigValue>("config", {}) : value;
  return name.isText() && isInHubPackage(name.text(), '>') && name.text().ends_with(">gelu_approximate");
}

}  // namespace lamina::detail
