#pragma once

#include "core/graph.hpp"
#include "core/passes.hpp"

namespace lamina::detail::cuda {

/// Whichever passes are `chosen`, the products and the convolutions come out as native ops.
Graph optimizeForGpu(Graph graph, const Passes& chosen);

}  // namespace lamina::detail::cuda
