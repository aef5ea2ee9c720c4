// A function's op graph, for reading rather than running.
#pragma once

#include "core/graph.hpp"

#include <functional>

namespace lamina::detail {

/// Traces a function. Its ops on constants are recorded too, so that they show how they depend on the sizes. The first
/// input of the graph is the key of its random numbers.
Graph transcribe(const TensorTypes& inputs, const std::function<Tensors(const Tensors&)>& function);

/// The same in fewer kinds of op. Loops are unrolled, the only composites are softmax and attention, all padding is
/// constant, a convolution is plain or depthwise, and a scatter has a vector of indices. Throws ValueError for a long
/// loop.
Graph inCommonOps(const Graph& transcript);

}  // namespace lamina::detail
