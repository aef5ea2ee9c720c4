#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace lamina::detail {

/// One line of standard error that is drawn again and again, if that is a terminal. It leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Keep the `title` and the `remark` short, since a line that wraps cannot be redrawn.
  void show(std::string_view title, std::int64_t done, std::int64_t total, std::string_view remark = "");
  /// The time since it was made.
  std::string elapsed() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool onTerminal_;
  bool isShown_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace lamina::detail
