#include "training/progress.hpp"

#include "core/fail.hpp"
#include "core/system.hpp"

#include <cstdio>

namespace lamina::detail {
namespace {

constexpr std::int64_t barWidth = 20;
constexpr std::chrono::milliseconds redrawInterval(100);

std::string spelled(std::chrono::duration<double> time) {
  const auto seconds = static_cast<std::int64_t>(time.count());
  if (seconds < 60) return fmt::format("{:.1f}s", time.count());
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

Progress::Progress() : onTerminal_(isTerminal(stderr)) {}

void Progress::onEpochBegin(TrainingRun& /*run*/) { started_ = drawn_ = Clock::now(); }

void Progress::onBatchEnd(TrainingRun& run) {
  const Clock::time_point now = Clock::now();
  if (!onTerminal_ || now - drawn_ < redrawInterval) return;
  drawn_ = now;
  showsBar_ = true;
  const std::int64_t done = run.batch + 1;
  // Only the loss, since a line that wraps cannot be redrawn.
  fmt::print(stderr, "\r\x1b[KEpoch {}/{} [{:<{}}] {}/{}, {} left - loss: {:.4g}", run.epoch + 1, run.epochs,
             std::string(barWidth * done / run.batches, '='), barWidth, done, run.batches,
             spelled((now - started_) / done * (run.batches - done)), run.logs["loss"]);
}

void Progress::onEpochEnd(TrainingRun& run) {
  clearBar();
  std::string line = fmt::format("Epoch {}/{} - {}", run.epoch + 1, run.epochs, spelled(Clock::now() - started_));
  for (const auto& [name, value] : run.logs) line += fmt::format(" - {}: {:.4g}", printable(name), value);
  fmt::print(stderr, "{}\n", line);
}

void Progress::clearBar() {
  if (std::exchange(showsBar_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace lamina::detail
