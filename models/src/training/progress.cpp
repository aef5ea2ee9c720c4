#include "training/progress.hpp"

#include "core/fail.hpp"

namespace lamina::detail {
namespace {

std::string titleOf(const TrainingRun& run) { return fmt::format("Epoch {}/{}", run.epoch + 1, run.epochs); }

}  // namespace

void Progress::onEpochBegin(TrainingRun& /*run*/) { bar_.emplace(); }

void Progress::onBatchEnd(TrainingRun& run) {
  bar_->show(titleOf(run), run.batch + 1, run.batches, fmt::format(" - loss: {:.4g}", run.logs["loss"]));
}

void Progress::onEpochEnd(TrainingRun& run) {
  std::string line = fmt::format("{} - {}", titleOf(run), bar_->elapsed());
  for (const auto& [name, value] : run.logs) line += fmt::format(" - {}: {:.4g}", printable(name), value);
  bar_.reset();
  fmt::print(stderr, "{}\n", line);
}

}  // namespace lamina::detail
