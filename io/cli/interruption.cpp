#include "interruption.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <csignal>

namespace lamina::cli {
namespace {

std::atomic<int> receivedSignal = 0;

void noteSignal(int signal) {
  receivedSignal = signal;
  std::signal(signal, SIG_DFL);
}

}  // namespace

void Interruption::onTrainBegin(TrainingRun& /*run*/) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, noteSignal);
}

void Interruption::onBatchEnd(TrainingRun& run) { check(run); }

void Interruption::onEpochEnd(TrainingRun& run) {
  for (const auto& [name, value] : run.logs) history_[name].push_back(value);
  check(run);
}

void Interruption::check(const TrainingRun& run) {
  std::array<float, 2> counts{receivedSignal == SIGINT ? 1.0F : 0.0F, receivedSignal == SIGTERM ? 1.0F : 0.0F};
  if (cluster_ != nullptr) cluster_->sum(counts);  // so that all its processes stop after the same step
  if (counts[0] == 0 && counts[1] == 0) return;
  lastStep_ = fmt::format("batch {} of epoch {}", run.batch + 1, run.epoch + 1);
  throw Interrupted{counts[0] != 0 ? SIGINT : SIGTERM};
}

}  // namespace lamina::cli
