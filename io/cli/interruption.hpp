#pragma once

#include <lamina/models/cluster.hpp>
#include <lamina/models/training.hpp>

namespace lamina::cli {

/// Ends the program with the status that a shell gives to one that this signal has killed.
struct Interrupted {
  int signal;
};

/// Ends training after the step in which SIGINT or SIGTERM came, by throwing Interrupted. A later signal kills.
class Interruption : public Callback {
 public:
  explicit Interruption(Cluster* cluster) : cluster_(cluster) {}

  void onTrainBegin(TrainingRun& run) override;
  void onBatchEnd(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;

  /// Of the whole epochs so far.
  const History& history() const { return history_; }

  /// Such as "batch 7 of epoch 2".
  const std::string& lastStep() const { return lastStep_; }

 private:
  void check(const TrainingRun& run);

  Cluster* cluster_;
  History history_;
  std::string lastStep_;
};

}  // namespace lamina::cli
