#include "keras/read/description.hpp"

#include "core/fail.hpp"
#include "io/json.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/dialects/keras1.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/read/unnamed_layers.hpp"

namespace lamina::detail {
namespace {

/// Brings the forms in which people keep a config to one: a class name and its config.
Config asModelObject(ConfigValue json) {
  if (json.isText()) json = parseJson(json.text());  // `json.dump(model.to_json(), file)` encodes it twice
  if (json.isList()) return {{"class_name", "Sequential"}, {"config", std::move(json)}};
  if (json.isConfig() && json.config().contains("class_name")) return json.config();
  if (json.isConfig() && json.config().contains("layers")) {
    return {{"class_name", json.config().contains("input_layers") ? "Functional" : "Sequential"}, {"config", json}};
  }
  if (json.isConfig() && json.config().contains("model_type")) {
    throw FormatError(
        "this is a config of Hugging Face's transformers: KerasHub's `from_preset` and `save_to_preset` make a preset "
        "of it");
  }
  throw FormatError("this JSON is not a Keras model's config: it has neither \"class_name\" nor \"layers\"");
}

}  // namespace

ModelDescription parseDescription(const SavedConfig& config, std::optional<Backend> backend) {
  Config object = asModelObject(config.model);
  const std::optional<std::string> version =
      config.kerasVersion ? config.kerasVersion : object.get<std::optional<std::string>>("keras_version", {});
  const Dialect dialect(version, object,
                        backend ? backend == Backend::Theano : object.get<ConfigValue>("backend", {}) == "theano");
  std::string savedBy = object.contains(laminaVersionKey)
                            ? "lamina " + object.get<std::string>(laminaVersionKey)
                            : "Keras " + version.value_or(std::to_string(dialect.generation()));
  if (dialect.isStandalone()) object = upgradeKeras1(object, dialect);
  if (!isModelClass(object) && !isHubModelClass(object)) {
    fail<FormatError>(
        "it holds a {}, not a functional or Sequential model. A subclassed model's layers are wired by its "
        "Python code, which the file lacks. Where that code is at hand, `model.export()` writes a SavedModel that "
        "lamina runs",
        quote(object.get<std::string>("class_name")));
  }
  return {withEveryLayerNamed(object), dialect, std::move(savedBy), config.trainingJson, false, "", config.files};
}

const ConfigValue::List& layersOf(const ConfigValue& config) {
  return config.isList() ? config.list()
                         : withContext("layers", [&]() -> auto& { return config.config().at("layers").list(); });
}

std::string nameOf(const Config& object) {
  const ConfigValue& config = object.at("config");
  return config.isConfig() ? config.config().get<std::string>("name", "") : "";
}

}  // namespace lamina::detail
