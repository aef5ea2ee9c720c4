#pragma once

#include "core/op.hpp"
#include "ir/view.hpp"

#include <variant>
#include <vector>

namespace lamina::detail {

/// Elementwise ops, fused. It gives floats, and takes floats and booleans, which are 0 and 1 within it.
struct FusedFormula {
  static constexpr std::string_view name = "elementwise";
  static constexpr std::size_t maxOperands = 9;
  static constexpr std::size_t maxSteps = 16;

  using Function = std::variant<op::Unary, op::Binary, op::Compare, op::Select>;
  struct Step {
    Function function;
    std::vector<int> arguments;  ///< The operands are numbered first, and then the steps
  };
  std::vector<View> views;  ///< Of each operand, in the result's shape
  std::vector<Step> steps;  ///< The last gives the result
};

}  // namespace lamina::detail
