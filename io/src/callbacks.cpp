#include <lamina/io/callbacks.hpp>
#include <lamina/io/save.hpp>

#include "checkpoint.hpp"
#include "core/fail.hpp"
#include "core/system.hpp"
#include "files/event_log.hpp"
#include "io/csv.hpp"
#include "io/output_files.hpp"
#include "models/monitor.hpp"

#include <fmt/args.h>

#include <ctime>
#include <fstream>
#include <random>
#include <ranges>

namespace lamina {

using namespace detail;

namespace {

std::string fillIn(const std::string& pattern, const TrainingRun& run) {
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  const int epoch = run.epoch + 1;
  values.push_back(fmt::arg("epoch", epoch));
  for (const auto& entry : run.logs) values.push_back(fmt::arg(entry.first.c_str(), entry.second));
  try {
    return fmt::vformat(pattern, values);
  } catch (const fmt::format_error& error) {
    fail<ValueError>("cannot fill in {} from the epoch and {}: {}", quote(pattern), std::views::keys(run.logs),
                     error.what());
  }
}

void write(const std::filesystem::path& path, const std::string& text, std::ios::openmode mode) {
  if (!(std::ofstream(path, mode | std::ios::binary) << text << std::flush))
    fail<IoError>("cannot write {}", printable(utf8Of(path)));
}

void makeFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail<IoError>("{}: cannot make the folder: {}", printable(utf8Of(folder)), error.message());
}

constexpr const char* backupName = "latest.checkpoint.h5";

}  // namespace

ModelCheckpoint::ModelCheckpoint(std::filesystem::path path, ModelCheckpointOptions options)
    : path_(std::move(path)), options_(std::move(options)) {
  saveFormatOf(path_);
}

void ModelCheckpoint::onEpochEnd(TrainingRun& run) {
  if (!run.isChief) return;
  if (options_.saveBestOnly) {
    const Monitor monitor(run, options_.monitor, options_.mode);
    if (!monitor.beats(best_)) return;
    best_ = monitor.value();
  }
  saveModel(run.model, path_.parent_path() / pathFromUtf8(fillIn(utf8Of(path_.filename()), run)));
}

CSVLogger::CSVLogger(std::filesystem::path path, const CSVLoggerOptions& options)
    : path_(std::move(path)), options_(options) {}

void CSVLogger::onTrainBegin(TrainingRun& run) {
  if (!run.isChief) return;
  columns_.clear();
  write(path_, "", options_.append ? std::ios::app : std::ios::trunc);
}

void CSVLogger::onEpochEnd(TrainingRun& run) {
  if (!run.isChief) return;
  std::string text;
  if (columns_.empty()) {
    std::string header = "epoch";
    for (const auto& entry : run.logs)
      header += options_.separator + csvField(columns_.emplace_back(entry.first), options_.separator);
    std::error_code isNoFile;
    if (const auto size = std::filesystem::file_size(path_, isNoFile); isNoFile || size == 0) text = header + '\n';
  }
  text += std::to_string(run.epoch);
  for (const std::string& name : columns_) {
    text += options_.separator + (run.logs.contains(name) ? fmt::to_string(run.logs.at(name)) : "NA");
  }
  write(path_, text + '\n', std::ios::app);
}

void BackupAndRestore::onTrainBegin(TrainingRun& run) {
  if (!run.model.isBuilt()) throw ValueError("BackupAndRestore needs a model that has its input shape");
  if (run.isChief) makeFolder(folder_);
  if (std::error_code ignored; std::filesystem::exists(folder_ / backupName, ignored)) {
    run.initialEpoch = readCheckpoint(traineeOf(run.model), folder_ / backupName);
  }
}

void BackupAndRestore::onEpochEnd(TrainingRun& run) {
  if (run.isChief) writeCheckpoint(traineeOf(run.model), run.epoch + 1, folder_ / backupName);
}

void BackupAndRestore::onTrainEnd(TrainingRun& run) {
  if (!run.isChief || !options_.deleteCheckpoint) return;
  std::error_code ignored;
  std::filesystem::remove(folder_ / backupName, ignored);
  std::filesystem::remove(folder_, ignored);  // only if nothing else is in it
}

void TensorBoard::onEpochEnd(TrainingRun& run) {
  if (!run.isChief) return;
  if (fileName_.empty()) {
    fileName_ = fmt::format("events.out.tfevents.{}.lamina.{:08x}", std::time(nullptr), std::random_device()());
  }
  constexpr std::string_view validated = "val_";
  std::map<std::string, Logs> byFolder{{"train", {{"epoch_learning_rate", run.model.learningRate()}}}};
  for (const auto& [name, value] : run.logs) {
    const bool isValidation = name.starts_with(validated);
    byFolder[isValidation ? "validation" : "train"]["epoch_" + name.substr(isValidation ? validated.size() : 0)] =
        value;
  }
  for (const auto& [folder, values] : byFolder) {
    makeFolder(folder_ / folder);
    const std::filesystem::path file = folder_ / folder / fileName_;
    std::error_code ignored;
    const std::string start = std::filesystem::exists(file, ignored) ? "" : eventLogHeader();
    write(file, start + scalarEvent(run.epoch, values), std::ios::app);
  }
}

}  // namespace lamina
