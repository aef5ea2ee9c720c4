#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>

namespace lamina::detail {

/// The counts have the shape (samples, 1).
struct Transcription {
  Tensor labels;  ///< Integers, of the shape (samples, length)
  Tensor labelCounts;
  std::int64_t blank = 0;
  std::optional<Tensor> stepCounts{};  ///< By default all the steps count
};

/// For `logits` of (samples, steps, classes): minus the logarithm of the chance that the steps spell the labels, once
/// repeats are merged and blanks dropped. It is infinite where there are too few steps.
Tensor ctcCost(const Transcription& wanted, const Tensor& logits);

}  // namespace lamina::detail
