#pragma once

#include <lamina/models/callbacks.hpp>

#include "inference/progress_bar.hpp"

#include <optional>

namespace lamina::detail {

/// A line on standard error for each epoch. On a terminal it is a bar while the epoch lasts.
class Progress final : public Callback {
 public:
  void onEpochBegin(TrainingRun& run) override;
  void onBatchEnd(TrainingRun& run) override;
  void onEpochEnd(TrainingRun& run) override;

 private:
  std::optional<ProgressBar> bar_;
};

}  // namespace lamina::detail
