#pragma once

#include "core/program.hpp"
#include "ir/graph.hpp"

namespace lamina::detail {

/// Applies the chosen passes, and drops the nodes that no output needs.
Graph optimize(Graph graph, const Passes& passes);

}  // namespace lamina::detail
