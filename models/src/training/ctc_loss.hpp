#pragma once

#include "training/loss_functions.hpp"

namespace lamina::detail {

/// `ctcCost`, with 0 as the blank and as the padding of the target.
Scores ctcLoss(const Tensor& target, const Tensor& logits);

}  // namespace lamina::detail
