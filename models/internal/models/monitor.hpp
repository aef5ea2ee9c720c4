#pragma once

#include <lamina/models/callbacks.hpp>

#include <cmath>

namespace lamina::detail {

/// One of the Logs, as a callback watches it.
class Monitor {
 public:
  /// Throws ValueError if the logs lack it, or if it cannot tell which way is better.
  Monitor(const TrainingRun& run, const std::string& name, MonitorMode mode);

  double value() const { return value_; }
  /// Any number beats nothing.
  bool beats(std::optional<double> reference, double margin = 0) const {
    if (std::isnan(value_)) return false;
    return !reference || (rises_ ? value_ - margin > *reference : value_ + margin < *reference);
  }

 private:
  double value_ = 0;
  bool rises_ = false;
};

}  // namespace lamina::detail
