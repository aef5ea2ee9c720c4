// A function's op graph, for reading rather than running.
#pragma once

#include "core/graph.hpp"

#include <functional>

namespace lamina::detail {

/// Traces a function of at least one input. What `ops::arange` gives stays ops, so that it shows how it depends on a
/// size. The first input of the graph is the key of its random numbers.
Graph transcribe(const TensorTypes& inputs, const std::function<Tensors(const Tensors&)>& function);

/// The same in fewer kinds of op. Loops are unrolled, the only composites are
/// softmax and attention, all padding is constant, and no op is a kernel's gradient. Throws ValueError for a long loop.
Graph inCommonOps(const Graph& transcript);

}  // namespace lamina::detail
