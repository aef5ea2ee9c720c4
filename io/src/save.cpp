#include <lamina/core/ops/layout.hpp>
#include <lamina/core/settings.hpp>
#include <lamina/io/save.hpp>

#include "core/system.hpp"
#include "files/zip_writer.hpp"
#include "io/caveats.hpp"
#include "io/json.hpp"
#include "io/output_files.hpp"
#include "keras/dialects/compile_config.hpp"
#include "keras/dialects/dialect.hpp"
#include "keras/weights/calibration_file.hpp"
#include "keras/weights/optimizer_state.hpp"
#include "keras/weights/weights.hpp"
#include "keras/write/export.hpp"
#include "keras/write/model_writer.hpp"
#include "layers/nesting.hpp"
#include "models/hub_origin.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

namespace lamina {

using namespace detail;

namespace {

/// A file holds only a model's graph.
void checkSavable(const Layer& layer) {
  if (const auto* model = dynamic_cast<const Model*>(&layer)) checkIsGraph(*model, "save more of it than its weights");
  for (const LayerPtr& inner : layersInside(layer)) checkSavable(*inner);
}

// These take a model that is exported already.

Config architectureOf(const Exported& exported) {
  if (!exported.obstacle.empty()) throw ValueError(exported.obstacle);
  return writeModel(exported.model);
}

std::string jsonOf(Config config, const std::optional<Config>& compileConfig = {}) {
  if (compileConfig) config.set("compile_config", *compileConfig);
  config.set(laminaVersionKey, version());
  config.set(laminaFormatKey, laminaFormat);
  return writeJson(config);
}

Hdf5Writer markedFile() {
  Hdf5Writer file;
  file.setText(".", laminaVersionKey, std::string(version()));
  file.setText(".", laminaFormatKey, std::to_string(laminaFormat));
  return file;
}

Hdf5Writer weightTreeOf(const Model& model) {
  Hdf5Writer file = markedFile();
  writeWeightTree(file, model);
  return file;
}

Patchwork legacyFileOf(const Exported& exported, const Config& config) {
  Hdf5Writer file = markedFile();
  file.setText(".", "model_config", jsonOf(config));
  writeLegacyWeights(file, "model_weights", exported.model);
  for (const char* group : {".", "model_weights"}) {
    file.setText(group, "keras_version", std::string(Dialect::written));
    file.setText(group, "backend", "tensorflow");  // whose conventions the kernels follow
  }
  return std::move(file).finish();
}

/// A stand-in's weight takes over what the optimizer keeps for the original's.
OptimizerState stateFor(const Exported& exported, OptimizerState state) {
  for (const WeightCopy& copy : exported.copies) {
    if (!state.slots.contains(copy.original)) continue;
    Tensors slots = state.slots.at(copy.original);
    for (Tensor& slot : slots) slot = ops::reshape(slot, copy.standIn->type().shape);
    state.slots[copy.standIn] = slots;
  }
  return state;
}

/// The config of one of KerasHub's models has nothing on its inner layers, so they come back thawed and without LoRA.
bool losesFrozenLayers(const Layer& layer) {
  if (hubOriginOf(layer) == nullptr) {
    return std::ranges::any_of(layersInside(layer), [](const LayerPtr& inner) { return losesFrozenLayers(*inner); });
  }
  const std::optional<Model> backbone = backboneOfTask(dynamic_cast<const Model&>(layer));
  if (backbone && losesFrozenLayers(*backbone)) return true;
  const std::vector<HeldVariable> inBackbone = backbone ? variablesOf(*backbone) : std::vector<HeldVariable>();
  return layer.isTrainable() && std::ranges::any_of(variablesOf(layer), [&](const HeldVariable& held) {
           return !held.trainable && held.variable->options().trainable &&
                  std::ranges::count(inBackbone, held.variable, &HeldVariable::variable) == 0;
         });
}

void writeArchive(const Model& original, const Exported& exported, const Config& config, PendingFile& file) {
  const std::optional<Config> compileConfig = writeCompileConfig(original);
  Hdf5Writer weights = weightTreeOf(exported.model);
  if (compileConfig) {
    const ModelGraph& graph = ModelGraph::of(original);
    writeOptimizerState(
        weights, exported.model, graph.compilation().get()->optimizer(),
        losesFrozenLayers(exported.model) ? OptimizerState() : stateFor(exported, *graph.optimizerState().get()));
  }
  const Config metadata{{"keras_version", Dialect::written},
                        {"date_saved", fmt::format("{:%Y-%m-%d@%H:%M:%S}", localTimeNow())},
                        {laminaVersionKey, version()}};
  std::vector<ZipEntry> entries;
  entries.push_back({"metadata.json", Patchwork(writeJson(metadata))});
  entries.push_back({"config.json", Patchwork(jsonOf(config, compileConfig))});
  entries.push_back({"model.weights.h5", std::move(weights).finish()});
  if (const CalibrationPtr calibration = calibrationOf(original)) {
    entries.push_back({calibrationMember, Patchwork(writeJson(writeCalibration(*calibration)))});
  }
  if (const HubOrigin* origin = hubOriginOf(original)) {
    for (const auto& [name, content] : origin->tokenizerFiles) {
      entries.push_back({"assets/preprocessor/tokenizer/" + name, Patchwork(content)});
    }
  }
  writeZip(entries, file);
}

}  // namespace

SaveFormat detail::saveFormatOf(const std::filesystem::path& path) {
  const std::string name = utf8Of(path.filename());
  if (name.ends_with(".keras")) return SaveFormat::Keras;
  if (name.ends_with(".weights.h5")) return SaveFormat::Weights;
  if (name.ends_with(".h5") || name.ends_with(".hdf5")) return SaveFormat::LegacyH5;
  if (name.ends_with(".json")) return SaveFormat::Json;
  fail<ValueError>("{}: the name must end with .keras, .h5, .hdf5, .json or .weights.h5", printable(utf8Of(path)));
}

PendingFile detail::prepareModelFile(const Model& model, const std::filesystem::path& path,
                                     std::vector<std::string>* beyondKeras) {
  const SaveFormat format = saveFormatOf(path);
  if (format != SaveFormat::Json && !model.isBuilt()) {
    fail<ValueError>("{}: the model has no input shape yet, so it has no weights to save", printable(utf8Of(path)));
  }
  if (format != SaveFormat::Weights) checkSavable(model);
  if (format != SaveFormat::Weights && format != SaveFormat::Keras && textPreprocessorOf(model) != nullptr) {
    fail<ValueError>("{}: only a .keras file can hold the model's tokenizer", printable(utf8Of(path)));
  }
  const Instant instant(wholeStateOf(model));
  const Exported exported = forKeras3(model, {.forLegacyLayout = format == SaveFormat::LegacyH5});
  if (format != SaveFormat::Json) exported.copyWeightsIn();
  const Config config = format != SaveFormat::Weights ? architectureOf(exported) : Config();
  if (beyondKeras != nullptr && !config.empty()) *beyondKeras = layersBeyondKeras(config);
  PendingFile file(path);
  switch (format) {
    case SaveFormat::Keras: writeArchive(model, exported, config, file); break;
    case SaveFormat::LegacyH5: legacyFileOf(exported, config).writeTo(file); break;
    case SaveFormat::Json: file.write(jsonOf(config) + '\n'); break;
    case SaveFormat::Weights: weightTreeOf(exported.model).finish().writeTo(file); break;
  }
  file.close();
  return file;
}

void saveModel(const Model& model, const std::filesystem::path& path) { prepareModelFile(model, path).commit(); }

void saveWeights(const Model& model, const std::filesystem::path& path) {
  if (!utf8Of(path.filename()).ends_with(".weights.h5")) {
    fail<ValueError>("{}: the name of a weights file must end with .weights.h5", printable(utf8Of(path)));
  }
  saveModel(model, path);
}

std::string modelToJson(const Model& model) {
  checkSavable(model);
  const Instant instant(statePartsOf(model));
  return jsonOf(architectureOf(forKeras3(model)));
}

}  // namespace lamina
