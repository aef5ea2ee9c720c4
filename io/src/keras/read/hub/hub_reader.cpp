#include "keras/read/hub/hub_reader.hpp"

#include <lamina/layers/core.hpp>

#include "keras/dialects/canonical.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/read/description.hpp"
#include "keras/read/hub/preprocessors.hpp"
#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

Model withOrigin(Model model, const Config& object, HubOrigin origin) {
  for (const char* key : {"module", "class_name", "config", "registered_name"}) {
    origin.object.set(key, object.get<ConfigValue>(key, {}));
  }
  ModelGraph::of(model).hubOrigin = std::make_shared<const HubOrigin>(std::move(origin));
  if (!object.get<Config>("config").get("trainable", true)) model.setTrainable(false);
  return model;
}

Model readBackbone(const Config& object, const HubReading& reading) {
  const HubFamily& family = familyOf(object);
  const HubWiring wiring = reading.read(object, family.backbone);
  return withOrigin(Model(wiring.inputs, wiring.outputs, {.name = nameOf(object)}), object, {});
}

/// Of a task without a preprocessor.
Preprocessed inputsLike(const Model& backbone, const HubReading& reading) {
  const std::vector<std::string> names = backbone.inputNames();
  std::map<std::string, Symbol> named;
  Symbols inputs;
  for (const Symbol& own : backbone.inputs()) {
    const std::string& name = names[inputs.size()];
    named.emplace(name, inputs.emplace_back(reading.makeInput(own.type(), name, names.size() == 1)));
  }
  return {names.size() == 1 ? Endpoints(inputs) : Endpoints(named), inputs};
}

Model readTask(Config object, const HubReading& reading) {
  const HubFamily& family = familyOf(object);
  if (!reading.isOutermost) {
    auto config = object.get<Config>("config");
    config.set("preprocessor", {});
    object.set("config", std::move(config));
  }
  HubReading inner = reading;
  inner.makeInput = [](const TensorType& type, const std::string& name, bool /*isOnlyInput*/) {
    return Input(type.shape.slice(1), {.dtype = type.dtype, .name = name});
  };
  return reading.read(object, [&](HubSettings& settings) {
    const Model backbone = readBackbone(settings.get<Config>("backbone"), inner);
    const auto preprocessor = settings.get<Config>("preprocessor", {});
    const Preprocessed start = preprocessor.empty() ? inputsLike(backbone, reading)
                                                    : readPreprocessor(preprocessor, family, backbone, reading);
    const Symbol output = family.head(backbone, backbone.invoke(start.features), settings);
    return withOrigin(Model(start.inputs, output, {.name = nameOf(object)}), object, start.origin);
  });
}

}  // namespace

HubSettings HubReading::settingsOf(const Config& object) const {
  Config options = canonicalLayer("", object.get<Config>("config"), *dialect).options;
  for (const char* key : {"config_file", "config_name", "bounding_box_format"}) options.erase(key);
  return {std::move(options), makeInput};
}

void HubReading::checkAllRead(const HubSettings& settings) const {
  if (!ignoresUnknownOptions) checkOptionsAreKnown(settings.options(), settings.read());
}

const HubFamily& familyOf(const Config& object) {
  const auto className = object.get<std::string>("class_name");
  const auto backbone = object.get<Config>("config").get("backbone", object);
  const bool isTask = object.get<Config>("config").contains("backbone");
  std::vector<std::string_view> stems;
  for (const HubFamily& family : hubFamilies()) {
    stems.push_back(family.stem);
    if (!isFromHub(backbone) || backbone.at("class_name") != family.classOf("Backbone") ||
        backbone.get<Config>("config").contains("backbone"))
      continue;
    if (!isTask || className == family.classOf(family.task) || className == family.otherTaskClass) return family;
    fail<FormatError>("lamina lacks KerasHub's {}, and has only {} on this backbone", quote(className),
                      family.classOf(family.task));
  }
  fail<FormatError>(
      "lamina lacks KerasHub's {}, whose layers are wired by its Python code. It has the families {}. For another, "
      "save "
      "`keras.Model(backbone.input, backbone.output)`, or write a SavedModel with `model.export()`",
      quote(backbone.get<std::string>("class_name")), fmt::join(stems, ", "));
}

void checkHubClass(const Config& object, const std::vector<std::string>& classNames) {
  const auto className = object.get<std::string>("class_name");
  if (!isFromHub(object) || std::ranges::count(classNames, className) == 0) {
    fail<FormatError>("expected KerasHub's {}, but got a {}", classNames[0], quote(className));
  }
}

Model readHubModel(const Config& object, const HubReading& reading) {
  return object.get<Config>("config").contains("backbone") ? readTask(object, reading) : readBackbone(object, reading);
}

void compileIfTask(Model& model) {
  if (!backboneOfTask(model)) return;
  const Config& object = hubOriginOf(model)->object;
  const bool isClassifier = familyOf(object).task != "CausalLM";
  CompileOptions options;
  options.optimizer = Adam({.learningRate = isClassifier ? 5e-5 : 2e-5});
  const bool givesLogits = object.get<Config>("config").get<ConfigValue>("activation", {}) != "softmax";
  options.loss = losses::SparseCategoricalCrossentropy({.fromLogits = givesLogits});
  (isClassifier ? options.metrics : options.weightedMetrics).emplace_back("sparse_categorical_accuracy");
  model.compile(options);
}

}  // namespace lamina::detail
