// The callbacks for `fit` that write files.
#pragma once

#include <lamina/models/callbacks.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct ModelCheckpointOptions {
  std::string monitor = "val_loss";
  bool saveBestOnly = false;
  MonitorMode mode = MonitorMode::Auto;
};

/// Calls `saveModel` after each epoch, so the file before stays whole until the new one is. In the file's name,
/// "{epoch}" or "{epoch:03d}" stands for the epoch, from 1, and "{val_loss:.2f}" and the like for the logs.
class ModelCheckpoint : public Callback {
 public:
  explicit ModelCheckpoint(std::filesystem::path path, ModelCheckpointOptions options = {});

  void onEpochEnd(TrainingRun& run) override;

 private:
  std::filesystem::path path_;
  ModelCheckpointOptions options_;
  std::optional<double> best_;
};

struct CSVLoggerOptions {
  char separator = ',';
  bool append = false;
};

/// Writes a row of the logs after each epoch.
class CSVLogger : public Callback {
 public:
  explicit CSVLogger(std::filesystem::path path, const CSVLoggerOptions& options = {});

  void onTrainBegin(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;

 private:
  std::filesystem::path path_;
  CSVLoggerOptions options_;
  std::vector<std::string> columns_;
};

struct BackupAndRestoreOptions {
  bool deleteCheckpoint = true;  ///< Once training has ended
};

/// Saves the weights and the optimizer in a folder after each epoch. A `fit` that finds them there goes on from the
/// next epoch, so a program that was stopped need only be run again. Other callbacks start afresh.
class BackupAndRestore : public Callback {
 public:
  explicit BackupAndRestore(std::filesystem::path folder, const BackupAndRestoreOptions& options = {})
      : folder_(std::move(folder)), options_(options) {}

  void onTrainBegin(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;
  void onTrainEnd(TrainingRun& run) override;

 private:
  std::filesystem::path folder_;
  BackupAndRestoreOptions options_;
};

/// Writes each epoch's logs and learning rate for TensorBoard, into "train" and "validation" inside a folder.
class TensorBoard : public Callback {
 public:
  explicit TensorBoard(std::filesystem::path folder = "logs") : folder_(std::move(folder)) {}

  void onEpochEnd(TrainingRun& run) override;

 private:
  std::filesystem::path folder_;
  std::string fileName_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
