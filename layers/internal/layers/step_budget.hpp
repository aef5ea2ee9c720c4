#pragma once

#include <cstdint>

namespace lamina::detail {

/// Bounds the work that a file's code can cause beyond its own length. A function is followed once for each set of
/// sizes that is tried, so budgets nest: all those on one thread draw on the outermost.
class StepBudget {
 public:
  StepBudget();
  StepBudget(const StepBudget&) = delete;
  StepBudget& operator=(const StepBudget&) = delete;
  ~StepBudget();

  /// Throws LimitError once there are too many.
  static void spend(std::int64_t steps);
};

}  // namespace lamina::detail
