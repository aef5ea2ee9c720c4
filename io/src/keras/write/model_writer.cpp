#include "keras/write/model_writer.hpp"

#include <lamina/layers/built_in.hpp>
#include <lamina/layers/lambda.hpp>

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/dialects/quantized_policy.hpp"
#include "keras/dialects/saved_names.hpp"
#include "keras/dialects/shared_layers.hpp"
#include "keras/dialects/structure.hpp"
#include "keras/write/call_writer.hpp"
#include "layers/constant.hpp"
#include "layers/operation.hpp"
#include "layers/registry.hpp"
#include "models/hub_origin.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace lamina::detail {
namespace {

using Value = ModelGraph::Value;
template <class T>
using ByLayer = std::unordered_map<const LayerState*, T>;

const LayerState* identity(const Layer& layer) { return &LayerAccess::state(layer); }

/// Keras would refuse an initializer that only the original's Python could find. Trained weights need none.
void dropUnknownInitializers(Config& config) {
  for (const auto& [key, value] : Config(config)) {
    if (key.ends_with("_initializer") && value.isConfig() &&
        !isKnownInitializer(value.config().get<std::string>("class_name", ""))) {
      config.erase(key);
    }
  }
}

void respellActivations(Config& config) {
  for (const std::string_view key : {"activation", "recurrent_activation"}) {
    if (config.get<ConfigValue>(key, {}) == "hard_sigmoid_keras2") config.set(key, oldHardSigmoid());
    if (config.get<ConfigValue>(key, {}) == "gelu_approximate") config.set(key, approximateGelu());
  }
}

/// Keras would build a layer that serves as an activation only after it had failed to load its weights.
void noteShapesOfActivations(const Layer& layer, Config& config) {
  for (const auto& [name, inner] : identity(layer)->sublayers) {
    if (!config.get<ConfigValue>(name, {}).isConfig() || !name.ends_with("activation") || variablesOf(*inner).empty())
      continue;
    const Shapes& shapes = identity(*inner)->builtFor;
    if (shapes.size() != 1) continue;
    auto object = config.get<Config>(name);
    object.set("build_config", Config{{"input_shape", shapes[0]}});
    config.set(name, std::move(object));
  }
}

class ModelWriter {
 public:
  explicit ModelWriter(const Model& model) : names_(model) { countOccurrences(model); }

  Config writeLayer(const Layer& layer) {
    if (dynamic_cast<const Lambda*>(&layer) != nullptr) {
      fail<ValueError>("{} can be saved only as a step of a model that has its input shape, or inside TimeDistributed",
                       label(layer));
    }
    if (dynamic_cast<const TextPreprocessor*>(&layer) != nullptr) {
      fail<ValueError>("{} can be saved only in its own task, and not in a model around that or cut from it",
                       label(layer));
    }
    if (hubOriginOf(layer) != nullptr) return withIdIfShared(layer, writeHubModel(dynamic_cast<const Model&>(layer)));
    Config config{{"name", names_.of(layer)}};
    // Keras 3 would pass a functional model's "true" on to the frozen layers inside it.
    const bool leavesFlagOut = layer.className() == "InputLayer" || dynamic_cast<const Operation*>(&layer) != nullptr ||
                               (layer.className() == "Functional" && layer.isTrainable());
    const bool refusesFlag = layer.className() == "Pipeline" || layer.className() == "Discretization" ||
                             layer.className().starts_with("SpatialDropout");
    if (!leavesFlagOut && !refusesFlag) config.set("trainable", layer.isTrainable());
    const auto* model = dynamic_cast<const Model*>(&layer);
    if (model == nullptr) {
      for (const auto& [key, value] : configOf(layer, [this](const Layer& inner) { return writeLayer(inner); })) {
        config.set(key, value);
      }
      dropUnknownInitializers(config);
      respellActivations(config);
      noteShapesOfActivations(layer, config);
      if (dynamic_cast<const BuiltInLayer*>(&layer) != nullptr) writeQuantization(config);
    } else if (ModelGraph::of(*model).isSequential()) {
      writeSequence(*model, config);
    } else {
      writeGraph(*model, config);
    }
    Config object = classKeysOf(layer);
    object.set("config", std::move(config));
    return withIdIfShared(layer, std::move(object));
  }

 private:
  struct Occurrences {
    std::size_t id;
    int count = 0;
  };

  Config withIdIfShared(const Layer& layer, Config object) const {
    if (const auto found = occurrences_.find(identity(layer)); found != occurrences_.end() && found->second.count > 1) {
      object.set(SharedLayers::idKey, found->second.id);
      object.set(SharedLayers::completeKey, true);
    }
    return object;
  }

  Config writeHubModel(const Model& model) const {
    Config object = hubOriginOf(model)->object;
    auto config = object.get<Config>("config");
    config.set("name", names_.of(model));
    config.set("trainable", model.isTrainable());
    if (const std::optional<Model> backbone = backboneOfTask(model)) config.set("backbone", writeHubModel(*backbone));
    object.set("config", std::move(config));
    return object;
  }

  void countOccurrences(const Layer& layer) {
    if (occurrences_.try_emplace(identity(layer), Occurrences{occurrences_.size() + 1}).first->second.count++ > 0) {
      return;
    }
    const auto* model = dynamic_cast<const Model*>(&layer);
    if (model != nullptr && ModelGraph::of(*model).isSequential()) {
      for (const LayerPtr& inner : ModelGraph::of(*model).sequence()) countOccurrences(*inner);
    } else {
      for (const LayerState::Sublayer& inner : identity(layer)->sublayers) countOccurrences(*inner.layer);
    }
  }

  void writeSequence(const Model& model, Config& config) {
    const ModelGraph& graph = ModelGraph::of(model);
    ConfigValue::List layers;
    if (graph.isWired()) layers.emplace_back(writeLayer(*graph.steps()[0].layer));
    for (const LayerPtr& layer : graph.sequence()) layers.emplace_back(writeLayer(*layer));
    config.set("layers", std::move(layers));
  }

  void writeGraph(const Model& model, Config& config) {
    const ModelGraph& graph = ModelGraph::of(model);
    const std::vector<ModelGraph::Step>& steps = graph.steps();
    ByLayer<ConfigValue::List> calls;
    std::vector<std::size_t> callNumbers;

    const auto history = [&](Value value, bool isEndpoint) {
      const Layer& layer = *steps[value.step].layer;
      // Among the outputs, but only there, Keras counts a nested functional model's own graph as its first call.
      const std::size_t skipped =
          isEndpoint && (layer.className() == "Functional" || hubOriginOf(layer) != nullptr) ? 1 : 0;
      return ConfigValue::List{names_.of(layer), callNumbers[value.step] + skipped, value.output};
    };
    const auto tensor = [&](Value value) -> ConfigValue {
      if (const Tensor* constant = ConstantLayer::valueOf(*steps[value.step].layer)) return writeConstant(*constant);
      const TensorType& type = steps[value.step].outputs[value.output];
      return Config{
          {"class_name", "__keras_tensor__"},
          {"config",
           Config{{"shape", type.shape}, {"dtype", toString(type.dtype)}, {"keras_history", history(value, false)}}}};
    };
    ConfigValue::List inputs;
    for (const ModelGraph::Step& step : steps) {
      ConfigValue::List& own = calls[identity(*step.layer)];
      callNumbers.push_back(own.size());
      ConfigValue::List operands;
      for (const Value input : step.inputs) operands.push_back(tensor(input));
      if (inputs.size() < model.inputs().size()) {
        inputs.emplace_back(history({inputs.size(), 0}, true));
      } else if (!operands.empty()) {
        own.emplace_back(writeCall(*step.layer, operands, convertArguments(step.arguments, tensor)));
      }
    }

    ConfigValue::List layers;
    for (const LayerPtr& layer : model.layers()) {
      Config entry = writeLayer(*layer);
      entry.set("name", names_.of(*layer));
      entry.set("inbound_nodes", std::move(calls.at(identity(*layer))));
      layers.emplace_back(std::move(entry));
    }
    ConfigValue::List outputs;
    for (const Value output : graph.outputValues()) outputs.emplace_back(history(output, true));
    config.set("layers", std::move(layers));
    config.set("input_layers", packInputs(inputs, graph));
    config.set("output_layers", packOutputs(outputs, graph));
  }

  SavedNames names_;

  ByLayer<Occurrences> occurrences_;
};

}  // namespace

Config writeModel(const Model& model) { return ModelWriter(model).writeLayer(model); }

}  // namespace lamina::detail
