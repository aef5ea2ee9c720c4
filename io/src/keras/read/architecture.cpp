#include "keras/read/architecture.hpp"

#include "import/tensorflow/whole_model.hpp"
#include "io/json.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/dialects/saved_call.hpp"
#include "keras/dialects/shared_layers.hpp"
#include "keras/read/hub/preset_config.hpp"
#include "keras/read/model_reader.hpp"
#include "keras/read/saved_model/layers.hpp"

namespace lamina::detail {
namespace {

constexpr const char* lastOfKeras2 = "2.19.0";

ModelDescription describeWhole(const tf::WholeModel& whole, const std::string& savedBy, const LoadOptions& options) {
  if (options.inputShapes.empty() &&
      !std::ranges::all_of(whole.variant().inputs, [](const auto& input) { return input.shape.has_value(); }))
    throw FormatError("it does not record its input's shape: give one with --input-shape");
  ModelDescription saved = parseDescription({whole.toConfig(), lastOfKeras2}, {});
  saved.savedBy = savedBy;
  saved.isTraced = true;
  return saved;
}

/// The config in a SavedModel's metadata, which has tags where that of an `.h5` file has none.
ConfigValue withoutTags(const ConfigValue& value) {
  if (value.isList() && isNested(value)) {
    ConfigValue::List items;
    std::ranges::transform(value.list(), std::back_inserter(items), withoutTags);
    return items;
  }
  if (!value.isConfig()) return value;
  const auto tag = value.config().get<ConfigValue>("class_name", {});
  if (tag == "__tuple__" || tag == "TensorShape") return withoutTags(value.config().at("items"));
  std::vector<Config::Entry> entries;
  for (const auto& [key, item] : value.config()) {
    if (key != SharedLayers::idKey) entries.push_back({key, withoutTags(item)});
  }
  return Config(std::move(entries));
}

/// As Keras 2 names them in a signature.
std::vector<std::string> outputNamesOf(const Config& model) {
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const Reference& output :
       referencesIn(withTensorsTagged(model.get<Config>("config").get<ConfigValue>("output_layers", {})))) {
    const int earlier = counts[output.layer]++;
    names.push_back(earlier == 0 ? output.layer : fmt::format("{}_{}", output.layer, earlier));
  }
  return names;
}

class SavedModelDescriber {
 public:
  SavedModelDescriber(const tf::SavedModel& model, const LoadOptions& options) : model_(&model), options_(&options) {}

  ModelDescription describe() const {
    const Config metadata = model_->metadataOf(0);
    const auto config = metadata.get<ConfigValue>("config", {});
    if (!config.isConfig() || !config.config().contains("layers") || !isModelClass(metadata))
      return withTraining(whole({}), metadata);
    const Config object{{"class_name", metadata.at("class_name")}, {"config", withoutTags(config)}};
    const auto version = metadata.get<std::string>("keras_version", lastOfKeras2);
    ModelDescription saved = parseDescription({object, version}, {});
    // Layer by layer if that can be done, and otherwise as a whole. If neither can, the layers show best what is wrong.
    bool isComplete = false;
    try {
      saved.object = completeLayers(saved, *model_, *options_);
      saved.dialect = Dialect(version, saved.object, false);
      isComplete = true;
      tryToRead(saved);
    } catch (const Error& error) {
      if (std::optional<ModelDescription> traced = tryWhole(outputNamesOf(object))) {
        saved = std::move(*traced);
        saved.remark = fmt::format("it runs as one trace, and not layer by layer: {:.300}", error.what());
      } else if (!isComplete) {
        throw;
      }
    }
    return withTraining(saved, metadata);
  }

 private:
  ModelDescription whole(const std::vector<std::string>& outputNames) const {
    return describeWhole(tf::wholeModelOf(*model_, outputNames), model_->served().savedBy, *options_);
  }

  std::optional<ModelDescription> tryWhole(const std::vector<std::string>& outputNames) const try {
    if (!options_->replacements.empty()) return std::nullopt;
    ModelDescription traced = whole(outputNames);
    tryToRead(traced);
    return traced;
  } catch (const Error&) {
    return std::nullopt;
  }

  void tryToRead(const ModelDescription& saved) const {
    LoadOptions asSaved = *options_;
    asSaved.inputShapes = {};
    asSaved.compile = false;
    readModel(saved, asSaved);
  }

  static ModelDescription withTraining(ModelDescription saved, const Config& metadata) {
    if (metadata.contains("training_config"))
      saved.trainingJson = writeJson(withoutTags(metadata.at("training_config")));
    return saved;
  }

  const tf::SavedModel* model_;
  const LoadOptions* options_;
};

}  // namespace

ModelDescription describe(const SavedArchitecture& architecture, const LoadOptions& options) {
  const auto* config = std::get_if<SavedConfig>(&architecture);
  if (config != nullptr && config->model.isConfig() && isHubModelClass(config->model.config())) {
    return parseDescription(completeHubConfig(*config, options.preset), options.backend);
  }
  if (options.preset != hub::PresetOptions())
    throw ValueError("it is not one of KerasHub's models, so it has no task or preprocessor to choose");
  if (config != nullptr) return parseDescription(*config, options.backend);
  if (const auto* frozen = std::get_if<tf::ServedGraph>(&architecture))
    return describeWhole(tf::wholeModelOf(*frozen, true), frozen->savedBy, options);
  const auto& model = std::get<tf::SavedModel>(architecture);
  if (model.objects().size() != 0) return SavedModelDescriber(model, options).describe();
  if (const std::optional<std::string> json = model.read("assets/saved_model.json"))
    return parseDescription({parseJson(*json)}, {});
  return describeWhole(tf::wholeModelOf(model.served(), false), model.served().savedBy, options);
}

}  // namespace lamina::detail
