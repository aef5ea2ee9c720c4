#include "keras/read/hub/preset_config.hpp"

#include "containers/preset.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/read/hub/hub_reader.hpp"
#include "keras/read/hub/preprocessors.hpp"
#include "layers/naming.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

ConfigValue optionOf(const Config& object, std::string_view key) {
  return object.get<Config>("config").get<ConfigValue>(key, {});
}

/// Sets an option of an object that the keys before it lead to.
void setOption(Config& object, std::initializer_list<std::string_view> path, const ConfigValue& value,
               std::size_t depth = 0) {
  const std::string_view key = std::data(path)[depth];
  auto config = object.get<Config>("config");
  if (depth + 1 == path.size()) {
    config.set(key, value);
  } else {
    if (!optionOf(object, key).isConfig()) fail<ValueError>("it has no {} to change", key);
    auto inner = config.get<Config>(key);
    setOption(inner, path, value, depth + 1);
    config.set(key, std::move(inner));
  }
  object.set("config", std::move(config));
}

Config newHubObject(const std::string& className, Config config) {
  config.set("name", snakeCase(className));
  Config object = hubModelKeys(className);
  object.set("config", std::move(config));
  return object;
}

Config presetPreprocessor(const Archive& preset, const HubFamily& family, const Config& backbone) {
  const std::string className = family.classOf(family.task) + "Preprocessor";
  if (preset.contains("preprocessor.json")) {
    if (Config saved = jsonIn(preset, "preprocessor.json").config(); saved.at("class_name") == className) return saved;
  }
  if (family.tokens == nullptr)
    return newHubObject(className, {{"image_converter", jsonIn(preset, "image_converter.json")}});
  const int usual = usualSequenceLength(family.task == "CausalLM");
  const int length = std::min(usual, backbone.get<Config>("config").get("max_sequence_length", usual));
  return newHubObject(className, {{"tokenizer", jsonIn(preset, "tokenizer.json")}, {"sequence_length", length}});
}

Config presetModel(const Config& backbone, const Archive& preset, const hub::PresetOptions& options) {
  if (options.task == hub::Task::Backbone) return backbone;
  const bool isChosen = options.numClasses || options.task != hub::Task::AsSaved;
  const HubFamily& family = familyOf(backbone);
  const std::string className = family.classOf(family.task);
  if (preset.contains("task.json")) {
    Config task = jsonIn(preset, "task.json").config();
    if (!isChosen || task.at("class_name") == className || task.at("class_name") == family.otherTaskClass) return task;
  }
  if (!isChosen) return backbone;
  return newHubObject(className,
                      {{"backbone", backbone}, {"preprocessor", presetPreprocessor(preset, family, backbone)}});
}

void checkChoice(const Config& object, const hub::PresetOptions& options, bool isFromPreset) {
  const bool isTask = optionOf(object, "backbone").isConfig();
  const bool generates = familyOf(object).task == "CausalLM";
  const auto className = object.get<std::string>("class_name");
  if (options.numClasses && (generates || options.task != hub::Task::AsSaved)) {
    fail<ValueError>("a {} has no classes", quote(className));
  }
  if (options.task == hub::Task::CausalLM && !generates) fail<ValueError>("a {} generates no text", quote(className));
  const bool changes = options.numClasses || options.task == (isTask ? hub::Task::Backbone : hub::Task::CausalLM);
  if (changes && !isFromPreset) {
    fail<ValueError>("it holds a {}, and only a preset with a tokenizer or an image converter can become another model",
                     quote(className));
  }
}

/// KerasHub does not save whether a Llama's scores come from its embeddings, but then there are no others.
bool tiesEmbeddings(const Archive& files) {
  if (!files.contains("model.weights.h5") && !files.contains("model.weights.json")) return false;
  return std::ranges::none_of(presetWeights(files, "model"), [](const Hdf5Reader& shard) {
    return std::ranges::any_of(shard.paths(),
                               [](const std::string& path) { return path.ends_with("embedding/vars/1"); });
  });
}

}  // namespace

SavedConfig completeHubConfig(SavedConfig saved, const hub::PresetOptions& options) {
  const bool isFromPreset = saved.files && isPreset(*saved.files);
  Config object = isFromPreset ? presetModel(saved.model.config(), *saved.files, options) : saved.model.config();
  checkChoice(object, options, isFromPreset);
  if (options.numClasses) setOption(object, {"num_classes"}, *options.numClasses);
  if (options.sequenceLength) setOption(object, {"preprocessor", "sequence_length"}, *options.sequenceLength);
  if (!options.startToken.empty()) setOption(object, {"preprocessor", "tokenizer", "bos_token"}, options.startToken);
  if (!options.endToken.empty()) setOption(object, {"preprocessor", "tokenizer", "eos_token"}, options.endToken);

  constexpr std::string_view tying = "tie_word_embeddings";
  const ConfigValue inner = optionOf(object, "backbone");
  const bool isUntold =
      familyOf(object).stem == "Llama3" && optionOf(inner.isNull() ? object : inner.config(), tying).isNull();
  if (isUntold && saved.files && tiesEmbeddings(*saved.files)) {
    inner.isNull() ? setOption(object, {tying}, true) : setOption(object, {"backbone", tying}, true);
  }
  saved.model = std::move(object);
  return saved;
}

}  // namespace lamina::detail
