#include <lamina/core/settings.hpp>
#include <lamina/io/load.hpp>

#include "containers/preset.hpp"
#include "core/memory.hpp"
#include "io/json.hpp"
#include "keras/dialects/dialect.hpp"
#include "keras/read/architecture.hpp"
#include "keras/read/model_reader.hpp"
#include "keras/weights/calibration_file.hpp"
#include "keras/weights/optimizer_state.hpp"
#include "keras/write/export.hpp"
#include "load.hpp"
#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

constexpr const char* archivedWeights = "model.weights.h5";

ReadModel readArchitecture(const Container& container, const LoadOptions& options) {
  return readModel(describe(container.architecture(), options), options);
}

/// What a weights file says of the back end, which the config needs too.
std::optional<Backend> backendOf(const SavedWeights& weights) {
  const auto* file = std::get_if<Hdf5Reader>(&weights);
  if (file == nullptr) return std::nullopt;
  const std::optional<std::string> root = legacyRootOf(*file);
  return root && conventionsOf(*file, *root).isTheano ? Backend::Theano : Backend::TensorFlow;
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
  const bool isFromKeras211 = !archive.contains(archivedWeights) && archive.contains("variables.h5");
  Source weights =
      archive.open(isFromKeras211 ? "variables.h5" : archivedWeights, std::max(plausible.value(), archive.size()));
  if (!readsOptimizer && weights.size() / 2 > weightBytes.value()) weights.keepToItself();
  return Hdf5Reader(weights);
}

Change readWeights(const SavedWeights& weights, const ReadModel& target, std::optional<Backend> backend,
                   Leniency& leniency) {
  if (const auto* shards = std::get_if<WeightShards>(&weights))
    return readWeightTree(*shards, nullptr, target.model, target.traits, leniency);
  if (const auto* arrays = std::get_if<NamedArrays>(&weights)) return readNamedWeights(*arrays, target.model, leniency);
  if (const auto* checkpoint = std::get_if<tf::Checkpoint>(&weights))
    return readObjectWeights(*checkpoint, target.model, leniency);
  const auto* archive = std::get_if<Archive>(&weights);
  if (archive != nullptr && isPreset(*archive))
    return readPresetWeights(*archive, target.model, target.hasNewHead, leniency);
  if (archive != nullptr && !archive->contains(archivedWeights) && archive->contains("model.weights.npz")) {
    throw FormatError("its weights are pickled in model.weights.npz, which cannot be read safely");
  }
  const bool resumes =
      target.hasOwnWeights && target.generation >= 2 && target.model.isCompiled() && backend != Backend::Theano;
  const Hdf5Reader file =
      archive != nullptr ? openArchivedWeights(*archive, target.model, resumes) : std::get<Hdf5Reader>(weights);
  Change change = readAsSaved(file, target, [&](const Model& model, const SavedTraits& traits) {
    const std::optional<std::string> root = legacyRootOf(file);
    Conventions conventions = root ? conventionsOf(file, *root) : Conventions();
    if (backend) conventions.isTheano = backend == Backend::Theano;
    conventions.storesDeviations = conventions.isKeras1 && target.storesDeviations;
    conventions.sharesNames = target.hasOwnWeights;
    return root ? readLegacyWeights(file, *root, model, traits, conventions, leniency)
                : readWeightTree({file}, archive, model, traits, leniency);
  });
  if (resumes)
    (archive != nullptr && target.generation >= 3 ? resumeOptimizer : resumeOldOptimizer)(file, target.model, change);
  return change;
}

/// Null if there is none.
CalibrationPtr calibrationIn(const SavedWeights& weights) {
  const auto* archive = std::get_if<Archive>(&weights);
  if (archive == nullptr || !archive->contains(calibrationMember)) return nullptr;
  return withContext(calibrationMember, [&] {
    const ConfigValue content = parseJson(archive->open(calibrationMember, maxJsonBytes).readAll(maxJsonBytes));
    return std::make_shared<const Calibration>(readCalibration(content.config()));
  });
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

void loadWeightsFrom(const Source& source, const SavedWeights& weights, const ReadModel& target,
                     const LoadWeightsOptions& options) {
  reading(source, [&] {
    if (!target.model.isBuilt()) throw ValueError("the model has no input shape yet, so its weights have no shapes");
    checkMemoryBudget((Dim(target.model.paramCount()) * sizeof(float)).value(), "the model's weights");
    Leniency leniency{options.byName, options.skipMismatch};
    Change change = readWeights(weights, target, options.backend, leniency);
    CalibrationPtr calibration = calibrationIn(weights);
    source.checkUnchanged();
    if (options.skipped != nullptr) *options.skipped = leftOutOf(change, target.model, leniency);
    change.commit();
    if (calibration) setCalibration(target.model, std::move(calibration));
  });
}

SavedWeights weightsIn(const Source& source) {
  return reading(source, [&] { return Container::open(source)->weights(); });
}

Model architectureFrom(const Source& source, const LoadOptions& options) {
  return reading(source, [&] { return readArchitecture(*Container::open(source), options).model; });
}

}  // namespace

Model detail::loadFrom(const Source& source, LoadOptions options) {
  const ContainerPtr container = reading(source, [&] { return Container::open(source); });
  const Source weightsFile = options.weights.empty() ? source : locateModel(options.weights);
  std::optional<SavedWeights> weights;
  const auto open = [&] {
    weights = options.weights.empty() ? container->weights() : Container::open(weightsFile)->weights();
  };
  // Without any, a fault in the architecture is the first to tell of.
  if (!options.weights.empty() || container->holdsWeights()) reading(weightsFile, open);
  if (weights && !options.backend) options.backend = reading(weightsFile, [&] { return backendOf(*weights); });
  const ReadModel read = reading(source, [&] { return readArchitecture(*container, options); });
  if (!weights) reading(weightsFile, open);
  loadWeightsFrom(weightsFile, weights.value(), read, {.backend = options.backend});
  return read.model;
}

Model loadModel(const std::filesystem::path& path, const LoadOptions& options) {
  return loadFrom(locateModel(path), options);
}

Model loadModel(std::span<const std::byte> content, const LoadOptions& options) {
  return loadFrom(Source(content), options);
}

Model loadArchitecture(const std::filesystem::path& path, const LoadOptions& options) {
  return architectureFrom(locateModel(path), options);
}

Model loadArchitecture(std::span<const std::byte> content, const LoadOptions& options) {
  return architectureFrom(Source(content), options);
}

Model modelFromJson(std::string_view json, const LoadOptions& options) {
  const Source source(json, nullptr);
  return options.weights.empty() ? architectureFrom(source, options) : loadFrom(source, options);
}

void loadWeights(Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  const Source source = locateModel(path);
  loadWeightsFrom(source, weightsIn(source), {model, {}}, options);
}

}  // namespace lamina
