#include "class_folders.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "curves.hpp"
#include "interruption.hpp"
#include "io/caveats.hpp"
#include "io/file_names.hpp"
#include "io/json.hpp"
#include "model_outputs.hpp"
#include "model_source.hpp"
#include "models/hub_origin.hpp"
#include "models/streamed.hpp"

namespace lamina::cli {
namespace {

using detail::fail;

/// The file's settings, but for those that flags replace.
Model loadCompiled(const Arguments& arguments) {
  LoadOptions loading = loadOptionsOf(arguments);
  loading.compile = true;
  Model model = modelOf(arguments.model, loading);
  if (!model.isCompiled() && arguments.losses.empty()) {
    fail<UsageError>("{} was saved without a loss: give one with --loss", detail::printable(arguments.model));
  }
  if (arguments.loraRank != 0) hub::enableLora(model, arguments.loraRank);
  CompileOptions options = model.isCompiled() ? model.compileOptions() : CompileOptions();
  if (arguments.loraRank == 0) options.optimizer.reset();  // which keeps its state
  if (!arguments.optimizer.empty()) options.optimizer = arguments.optimizer;
  if (!arguments.losses.empty()) options.loss = std::vector<Loss>(arguments.losses.begin(), arguments.losses.end());
  if (!arguments.metrics.empty()) {
    options.metrics = std::vector<Metric>(arguments.metrics.begin(), arguments.metrics.end());
    options.weightedMetrics.clear();
  }
  detail::withContext(detail::printable(arguments.model), [&] { model.compile(options); });
  if (arguments.learningRate) model.setLearningRate(*arguments.learningRate);
  return model;
}

detail::SampleRows openSamples(const Model& model, const Arguments& arguments) {
  detail::SampleRows samples{inputsOf(model, arguments).arrays, {}};
  // A model whose layers add its losses needs none.
  const CompileOptions options = model.compileOptions();
  const bool comparesTargets = !options.metrics.empty() || !options.weightedMetrics.empty() ||
                               std::ranges::any_of(options.loss.list(), [](const Loss& loss) { return !!loss; });
  if (arguments.targets.empty() && (!comparesTargets || detail::causalPreprocessorOf(model) != nullptr)) return samples;
  for (const std::string& file : assignFiles(arguments.targets, model.outputNames(), "target")) {
    samples.targets.push_back(detail::openArray(file));
  }
  return samples;
}

/// An array is read from its file in each epoch, unless it is small, or it would be slow to read out of order.
void keepWhatPays(detail::RowsList& arrays, bool isShuffled) {
  constexpr std::int64_t smallBytes = 32 << 20;
  for (detail::RowsPtr& array : arrays) {
    if (detail::byteCount(array->type()) <= smallBytes || (isShuffled && !array->readsInAnyOrder())) {
      array = detail::rowsOf(array->readAll());
    }
  }
}

void saveCurves(const History& history, const std::string& path) {
  detail::PendingFile file(path);
  file.write(drawCurves(history));
  file.commit();
}

void printHistory(const History& history) {
  Config lists;
  for (const auto& [name, values] : history) {
    ConfigValue::List list;
    for (const double value : values) list.push_back(finiteOrNull(value));
    lists.set(name, list);
  }
  fmt::print("{}\n", detail::writeJson(Config{{"history", lists}}));
}

}  // namespace

void fit(const Arguments& arguments) {
  // A bad destination should show before the training, not after it.
  for (const std::string& output : arguments.outputs) {
    outputFormatOf(output);
    if (!std::filesystem::is_other(output)) detail::PendingFile{output};
  }
  if (!arguments.plot.empty()) {
    if (!detail::hasExtension(arguments.plot, {".svg"})) throw UsageError("the name for --plot must end with .svg");
    detail::PendingFile{arguments.plot};
  }
  std::unique_ptr<Cluster> cluster = joinMpiJob();
  Model model = loadCompiled(arguments);
  if (const std::vector<std::string> traced = detail::tracedLayersIn(model); !traced.empty()) {
    note(
        fmt::format("a trace fixes the mode of {}, which `summary` shows, and leaves out added losses and regularizers",
                    describeLayerNames(traced)));
  }
  std::optional<SampleSet> files = classFoldersOf(model, arguments, !arguments.noShuffle);
  detail::SampleRows samples = files ? detail::SampleRows() : openSamples(model, arguments);
  keepWhatPays(samples.inputs, !arguments.noShuffle);
  keepWhatPays(samples.targets, !arguments.noShuffle);
  FitOptions options{.epochs = arguments.epochs,
                     .validationSplit = arguments.validationSplit,
                     .shuffle = !arguments.noShuffle,
                     .seed = arguments.seed,
                     .threads = arguments.threads,
                     .cluster = cluster.get(),
                     .device = arguments.device};
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  for (const float weight : arguments.classWeights)
    options.classWeight.emplace(std::ssize(options.classWeight), weight);
  std::optional<SampleSet> heldOut;
  if (files && options.validationSplit != 0) {
    std::tie(files, heldOut) = files->split(std::exchange(options.validationSplit, 0));
    options.validationDataset = &heldOut.value();
  }
  Interruption interruption(cluster.get());
  options.callbacks = {std::ref(interruption)};
  std::optional<int> signal;
  try {
    detail::withContext(detail::printable(arguments.model),
                        [&] { files ? model.fit(*files, options) : detail::fitOn(model, samples, options); });
  } catch (const Interrupted& interrupted) {
    signal = interrupted.signal;
  }
  if (!cluster || cluster->rank() == 0) {
    saveToAll(model, arguments.outputs);
    if (!arguments.plot.empty()) saveCurves(interruption.history(), arguments.plot);
    if (arguments.json) printHistory(interruption.history());
    if (signal) {
      note(fmt::format("interrupted: saved the model as it was after {} to {}", interruption.lastStep(),
                       detail::printable(fmt::to_string(fmt::join(arguments.outputs, ", ")))));
    }
  }
  cluster.reset();  // in good order, or mpirun would kill the process that is saving
  if (signal) throw Interrupted{*signal};
}

void evaluate(const Arguments& arguments) {
  Model model = loadCompiled(arguments);
  std::optional<SampleSet> files = classFoldersOf(model, arguments, false);
  const detail::SampleRows samples = files ? detail::SampleRows() : openSamples(model, arguments);
  EvaluateOptions options{.threads = arguments.threads, .device = arguments.device, .precision = arguments.precision};
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  const Logs logs = detail::withContext(detail::printable(arguments.model), [&] {
    return files ? model.evaluate(*files, options) : detail::evaluateOn(model, samples, options);
  });
  Config values;
  for (const auto& [name, value] : logs) {
    values.set(name, finiteOrNull(value));
    if (!arguments.json) fmt::print("{}: {:.6g}\n", detail::printable(name), value);
  }
  if (arguments.json) fmt::print("{}\n", detail::writeJson(values));
}

}  // namespace lamina::cli
