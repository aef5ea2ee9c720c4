#pragma once

#include <lamina/core/tensor.hpp>

namespace lamina::detail {

/// The number of the current step in each `ops::scan` that this thread is tracing inside the graph of `outside`.
Tensors loopStepsWithin(const Tensor& outside);

}  // namespace lamina::detail
