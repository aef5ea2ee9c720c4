#include "inference/progress_bar.hpp"

#include "core/system.hpp"

#include <fmt/format.h>

namespace lamina::detail {
namespace {

constexpr std::int64_t barWidth = 20;
constexpr std::chrono::milliseconds redrawInterval(100);
constexpr const char* clearLine = "\r\x1b[K";

std::string spelled(std::chrono::duration<double> time) {
  const auto seconds = static_cast<std::int64_t>(time.count());
  if (seconds < 60) return fmt::format("{:.1f}s", time.count());
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

ProgressBar::ProgressBar() : onTerminal_(isTerminal(stderr)) {}

ProgressBar::~ProgressBar() {
  if (isShown_) std::fputs(clearLine, stderr);
}

void ProgressBar::show(std::string_view title, std::int64_t done, std::int64_t total, std::string_view remark) {
  const Clock::time_point now = Clock::now();
  if (!onTerminal_ || done == total || (isShown_ && now - drawn_ < redrawInterval)) return;
  drawn_ = now;
  isShown_ = true;
  fmt::print(stderr, "{}{} [{:<{}}] {}/{}, {} left{}", clearLine, title, std::string(barWidth * done / total, '='),
             barWidth, done, total, spelled((now - started_) / done * (total - done)), remark);
}

std::string ProgressBar::elapsed() const { return spelled(Clock::now() - started_); }

}  // namespace lamina::detail
