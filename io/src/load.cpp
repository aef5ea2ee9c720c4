#include <lamina/core/settings.hpp>
#include <lamina/io/load.hpp>

#include "core/memory.hpp"
#include "files/archive.hpp"
#include "io/json.hpp"
#include "keras/dialects/compile_config.hpp"
#include "keras/dialects/dialect.hpp"
#include "keras/read/model_reader.hpp"
#include "keras/weights/optimizer_state.hpp"
#include "keras/write/export.hpp"
#include "load.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <set>

namespace lamina {

using namespace detail;

namespace {

constexpr const char* archivedWeights = "model.weights.h5";

ReadModel readArchitecture(const Source& source, const LoadOptions& options) {
  const SavedConfig config = readSavedConfig(source);
  ReadModel read = readModel(parseDescription(config, options.backend), options);
  if (options.compile && config.trainingJson) {
    readCompileConfig(withContext("training_config", [&] { return parseJson(*config.trainingJson); }), read.model);
  }
  return read;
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

/// What a weights file says of the back end, which the config needs too.
std::optional<Backend> backendOf(const Source& weights) {
  if (weights.kind() != Source::Kind::Hdf5) return std::nullopt;
  const Hdf5Reader file(weights);
  const std::optional<std::string> root = legacyRootOf(file);
  return root && conventionsOf(file, *root).isTheano ? Backend::Theano : Backend::TensorFlow;
}

/// lamina saves a model as `forKeras3` rewrites it, so its weights are in that model's order and shapes.
template <class Read>
Change readAsSaved(const Hdf5Reader& file, const ReadModel& target, const Read& read) {
  if (!file.text(".", laminaVersionKey) || target.isFromLamina) return read(target.model, target.traits);
  const Exported exported = forKeras3(target.model, {.forLegacyLayout = legacyRootOf(file).has_value(),
                                                     .asFirstRelease = !file.text(".", laminaFormatKey)});
  Change change = read(exported.model, SavedTraits());
  exported.copyWeightsBack(change);
  return change;
}

/// A zip's weights are unpacked into one block of memory, which the model's then stay in, unless it is mostly waste.
Hdf5Reader openArchivedWeights(const Archive& archive, const Model& model, bool readsOptimizer) {
  // Room for float64, every variable of an optimizer, and HDF5's own records.
  const Dim weightBytes = Dim(model.paramCount()) * sizeof(float);
  const Dim plausible = weightBytes * 16 + Dim(ModelGraph::of(model).size().layers()) * (64 << 10) + (64 << 20);
  Source weights = archive.open(archivedWeights, std::max(plausible.value(), archive.size()));
  if (!readsOptimizer && weights.size() / 2 > weightBytes.value()) weights.keepToItself();
  return Hdf5Reader(weights);
}

Change readWeights(const Source& source, const ReadModel& target, std::optional<Backend> backend, Leniency& leniency) {
  const Source::Kind kind = source.kind();
  if (kind == Source::Kind::Json)
    return readWeightTree(openShards(source), nullptr, target.model, target.traits, leniency);
  const std::optional<Archive> archive = kind == Source::Kind::Hdf5 ? std::nullopt : std::optional(openArchive(source));
  if (archive && !archive->contains(archivedWeights) && archive->contains("model.weights.npz")) {
    throw FormatError("its weights are pickled in model.weights.npz, which cannot be read safely");
  }
  const bool resumes =
      target.hasOwnWeights && target.generation >= 2 && target.model.isCompiled() && backend != Backend::Theano;
  const Hdf5Reader file = archive ? openArchivedWeights(*archive, target.model, resumes) : Hdf5Reader(source);
  Change change = readAsSaved(file, target, [&](const Model& model, const SavedTraits& traits) {
    const std::optional<std::string> root = legacyRootOf(file);
    Conventions conventions = root ? conventionsOf(file, *root) : Conventions();
    if (backend) conventions.isTheano = backend == Backend::Theano;
    conventions.storesDeviations = conventions.isKeras1 && target.storesDeviations;
    conventions.sharesNames = target.hasOwnWeights;
    return root ? readLegacyWeights(file, *root, model, traits, conventions, leniency)
                : readWeightTree({file}, archive ? &*archive : nullptr, model, traits, leniency);
  });
  if (resumes) (archive && target.generation >= 3 ? resumeOptimizer : resumeOldOptimizer)(file, target.model, change);
  source.checkUnchanged();
  return change;
}

std::vector<SkippedWeight> leftOutOf(const Change& change, const Model& model, const Leniency& leniency) {
  std::vector<SkippedWeight> skipped;
  for (const HeldVariable& held : variablesOf(model)) {
    if (held.variable->valueIn(change) != nullptr) continue;
    const auto reason = leniency.reasons.find(held.variable);
    skipped.push_back(
        {held.path, reason != leniency.reasons.end() ? reason->second : "the file has none that fits it"});
  }
  return skipped;
}

void loadWeightsFrom(const Source& source, const ReadModel& target, const LoadWeightsOptions& options) {
  reading(source, [&] {
    if (!target.model.isBuilt()) throw ValueError("the model has no input shape yet, so its weights have no shapes");
    checkMemoryBudget((Dim(target.model.paramCount()) * sizeof(float)).value(), "the model's weights");
    Leniency leniency{options.byName, options.skipMismatch};
    Change change = readWeights(source, target, options.backend, leniency);
    if (options.skipped != nullptr) *options.skipped = leftOutOf(change, target.model, leniency);
    change.commit();
  });
}

Model architectureFrom(const Source& source, const LoadOptions& options) {
  return reading(source, [&] { return readArchitecture(source, options).model; });
}

}  // namespace

Model detail::loadFrom(const Source& source, LoadOptions options) {
  const Source weights = options.weights.empty() ? source : Source(options.weights);
  if (!options.backend) options.backend = reading(weights, [&] { return backendOf(weights); });
  const ReadModel read = reading(source, [&] { return readArchitecture(source, options); });
  loadWeightsFrom(weights, read, {.backend = options.backend});
  return read.model;
}

Model loadModel(const std::filesystem::path& path, const LoadOptions& options) {
  return loadFrom(Source(path), options);
}

Model loadModel(std::span<const std::byte> content, const LoadOptions& options) {
  return loadFrom(Source(content), options);
}

Model loadArchitecture(const std::filesystem::path& path, const LoadOptions& options) {
  return architectureFrom(Source(path), options);
}

Model loadArchitecture(std::span<const std::byte> content, const LoadOptions& options) {
  return architectureFrom(Source(content), options);
}

Model modelFromJson(std::string_view json, const LoadOptions& options) {
  const Source source(json, nullptr);
  return options.weights.empty() ? architectureFrom(source, options) : loadFrom(source, options);
}

void loadWeights(Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  loadWeightsFrom(Source(path), {model, {}}, options);
}

}  // namespace lamina
