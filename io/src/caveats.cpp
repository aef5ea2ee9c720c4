#include "io/caveats.hpp"

#include "import/tensorflow/traced_layer.hpp"
#include "keras/dialects/call_signature.hpp"
#include "keras/read/replacements.hpp"
#include "layers/nesting.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail {
namespace {

void addTracedLayers(const Layer& layer, std::vector<std::string>& names) {
  if (dynamic_cast<const tf::TracedLayer*>(&layer) != nullptr) names.push_back(layer.name());
  for (const LayerPtr& inner : layersInside(layer)) addTracedLayers(*inner, names);
}

bool isBeyondKeras(const Config& object) {
  constexpr std::array ownOptions{"lamina_trace", "lamina_setting", "old_mask_rules", "at_inference", "quantization"};
  constexpr std::array ownValues{"theano_same", "gaussian", "mitchellcubic"};
  const auto isOwn = [&](const Config::Entry& option) {
    return std::ranges::count(ownOptions, option.key) != 0 ||
           (option.key != "name" && option.value.isText() && std::ranges::count(ownValues, option.value.text()) != 0);
  };
  const auto className = object.get<std::string>("class_name");
  const auto isOwnCall = [&](const Config& call) {
    const auto arguments = call.get<ConfigValue::List>("args", {});
    return call.get<Config>("kwargs", {}).contains(alwaysTrainingKey) ||
           (className == "TimeDistributed" && !arguments.empty() && arguments[0].isList());
  };
  const auto module = object.get<std::string>("module", "lamina");
  return module.find("lamina") != std::string::npos || className == "AddLoss" || className == "AddMetric" ||
         std::ranges::any_of(object.at("config").config(), isOwn) ||
         std::ranges::any_of(object.get<std::vector<Config>>("inbound_nodes", {}), isOwnCall);
}

}  // namespace

std::vector<std::string> tracedLayersIn(const Model& model) {
  std::vector<std::string> names;
  addTracedLayers(model, names);
  return names;
}

std::vector<std::string> layersBeyondKeras(const Config& config) {
  const SavedLayers layers(config);
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < layers.objects.size(); ++index) {
    if (isBeyondKeras(*layers.objects[index])) paths.push_back(layers.paths[index].path);
  }
  return paths;
}

}  // namespace lamina::detail
