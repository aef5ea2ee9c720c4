#pragma once

#include <lamina/models/callbacks.hpp>

#include <chrono>

namespace lamina::detail {

/// A line on standard error for each epoch. On a terminal it is a bar while the epoch lasts.
class Progress final : public Callback {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() override { clearBar(); }

  void onEpochBegin(TrainingRun& run) override;
  void onBatchEnd(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;

 private:
  using Clock = std::chrono::steady_clock;

  void clearBar();

  bool onTerminal_;
  bool showsBar_ = false;
  Clock::time_point started_;
  Clock::time_point drawn_;
};

}  // namespace lamina::detail
