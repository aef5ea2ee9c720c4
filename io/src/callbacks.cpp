#include <lamina/io/callbacks.hpp>
#include <lamina/io/save.hpp>

#include "core/fail.hpp"
#include "io/output_files.hpp"
#include "models/monitor.hpp"

#include <fmt/args.h>

#include <fstream>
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

/// Names come from the model's file, so a spreadsheet must not take one for a formula.
std::string csvField(std::string text, char separator) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(std::string{separator, '"', '\n', '\r'}) == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

void write(const std::filesystem::path& path, const std::string& text, std::ios::openmode mode) {
  if (!(std::ofstream(path, mode) << text << std::flush)) fail<IoError>("cannot write {}", printable(path.string()));
}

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
  saveModel(run.model, path_.parent_path() / fillIn(path_.filename().string(), run));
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

}  // namespace lamina
