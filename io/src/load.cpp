#include <lamina/core/settings.hpp>
#include <lamina/io/load.hpp>

#include "core/memory.hpp"
#include "files/archive.hpp"
#include "io/json.hpp"
#include "keras/model_reader.hpp"

#include <set>

namespace lamina {

using namespace detail;

namespace {

constexpr const char* archivedWeights = "model.weights.h5";

Archive openArchive(const Source& source) {
  Archive archive(source);
  if (archive.contains("saved_model.pb")) {
    throw FormatError("this is a TensorFlow SavedModel: load it in Keras, and save it as .keras or .h5");
  }
  return archive;
}

ReadModel readArchitecture(const Source& source, const LoadOptions& options) {
  switch (source.kind()) {
    case Source::Kind::Json: return readModel(source.readAll(maxJsonBytes), {}, options);
    case Source::Kind::Hdf5: {
      const Hdf5Reader file(source);
      const std::optional<std::string> config = file.text(".", "model_config");
      if (!config) {
        throw FormatError(
            "it holds weights but no architecture: give the model's JSON config, and this file as its weights");
      }
      return readModel(*config, file.text(".", "keras_version"), options);
    }
    case Source::Kind::Folder:
    case Source::Kind::Zip: break;
  }
  const Archive archive = openArchive(source);
  const auto text = [&](const std::string& name) { return archive.open(name, maxJsonBytes).readAll(maxJsonBytes); };
  std::optional<std::string> version;
  if (archive.contains("metadata.json")) {
    version = withContext("metadata.json", [&] {
      return parseJson(text("metadata.json")).config().get<std::optional<std::string>>("keras_version", {});
    });
  }
  return readModel(text("config.json"), version, options);
}

/// The files that a `.weights.json` lists, which lie beside it.
std::vector<Hdf5Reader> openShards(const Source& source) {
  const ConfigValue index = parseJson(source.readAll(maxJsonBytes));
  if (!index.isConfig() || !index.config().contains("weight_map") || source.isInMemory()) {
    throw FormatError("it holds an architecture but no weights: give the weights file along with it");
  }
  std::set<std::string> names;
  for (const auto& [group, files] : index.config().at("weight_map").config()) {
    for (const ConfigValue& name : files.isList() ? files.list() : ConfigValue::List{files}) names.insert(name.text());
  }
  std::vector<Hdf5Reader> shards;
  for (const std::string& name : names) {
    if (name.find_first_of("/\\") != std::string::npos) {
      fail<FormatError>("the shard {} is outside its folder", quote(name));
    }
    const Source shard(source.path().parent_path() / name);
    withContext(printable(name), [&] {
      if (shard.kind() != Source::Kind::Hdf5) throw FormatError("this shard is not an HDF5 file");
      shards.emplace_back(shard);
    });
  }
  return shards;
}

void readWeights(const Source& source, const Model& model, const LayerOrder& order) {
  const Source::Kind kind = source.kind();
  if (kind == Source::Kind::Json) return readWeightTree(openShards(source), model, order);
  if (kind != Source::Kind::Hdf5) {
    const Archive archive = openArchive(source);
    if (!archive.contains(archivedWeights) && archive.contains("model.weights.npz")) {
      throw FormatError("its weights are pickled in model.weights.npz, which cannot be read safely");
    }
    return readWeightTree({Hdf5Reader(archive.open(archivedWeights, memoryBudget()))}, model, order);
  }
  const Hdf5Reader file(source);
  if (file.contains("model_weights")) return readLegacyWeights(file, "model_weights", model, order);
  if (file.texts(".", "layer_names") || file.texts(".", "layer_names0")) {
    return readLegacyWeights(file, ".", model, order);
  }
  readWeightTree({file}, model, order);
}

void loadWeightsFrom(const Source& source, const Model& model, const LayerOrder& order) {
  reading(source, [&] {
    if (!model.isBuilt()) throw ValueError("the model has no input shape yet, so its weights have no shapes");
    checkMemoryBudget((Dim(model.paramCount()) * sizeof(float)).value(), "the model's weights");
    readWeights(source, model, order);
  });
}

Model loadFrom(const Source& source, const LoadOptions& options) {
  const ReadModel read = reading(source, [&] { return readArchitecture(source, options); });
  loadWeightsFrom(options.weights.empty() ? source : Source(options.weights), read.model, read.order);
  return read.model;
}

}  // namespace

Model loadModel(const std::filesystem::path& path, const LoadOptions& options) {
  return loadFrom(Source(path), options);
}

Model loadModel(std::span<const std::byte> content, const LoadOptions& options) {
  return loadFrom({{reinterpret_cast<const char*>(content.data()), content.size()}, nullptr}, options);
}

Model loadArchitecture(const std::filesystem::path& path, const LoadOptions& options) {
  const Source source(path);
  return reading(source, [&] { return readArchitecture(source, options).model; });
}

Model modelFromJson(std::string_view json, const LoadOptions& options) {
  const ReadModel read = reading(Source(json, nullptr), [&] { return readModel(json, {}, options); });
  if (!options.weights.empty()) loadWeightsFrom(Source(options.weights), read.model, read.order);
  return read.model;
}

void loadWeights(Model& model, const std::filesystem::path& path) { loadWeightsFrom(Source(path), model, {}); }

}  // namespace lamina
