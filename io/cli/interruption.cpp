#include "interruption.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

namespace lamina::cli {
namespace {

std::atomic<int> receivedSignal = 0;

/// One request may arrive twice, as `timeout` signals a process and then its group. So only a later one kills.
void noteSignal(int signal) {
  using Clock = std::chrono::steady_clock;
  static constinit std::atomic<Clock::time_point> firstArrival;
  const Clock::time_point now = Clock::now();
  if (Clock::time_point first; firstArrival.compare_exchange_strong(first, now)) {
    receivedSignal = signal;
  } else if (now - first > std::chrono::seconds(1)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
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
