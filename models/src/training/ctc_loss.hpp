#pragma once

#include "training/loss_functions.hpp"

namespace lamina::detail {

/// Minus the logarithm of the chance that the steps spell the target, once repeats are merged and blanks dropped. It is
/// infinite where there are too few steps.
Scores ctcLoss(const Tensor& target, const Tensor& logits);

}  // namespace lamina::detail
