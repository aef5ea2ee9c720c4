// For tests of the rewrites that compiling applies. None of those changes a result by more than rounding.
#pragma once

#include <string_view>
#include <vector>

namespace lamina::detail {

/// Which of a device's passes run.
struct Passes {
  std::vector<std::string_view> skipped{};  ///< By name
  bool areAllSkipped = false;

  static Passes none() { return {.areAllSkipped = true}; }
};

/// From now on, each graph is verified before its passes and after each one.
void verifyEveryPass();

}  // namespace lamina::detail
