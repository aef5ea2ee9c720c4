#pragma once

#include "core/graph.hpp"
#include "core/passes.hpp"

#include <span>

namespace lamina::detail {

struct Pass {
  std::string_view name;
  Graph (*apply)(const Graph& graph);
};

/// Applies the `chosen` ones of a device's passes in turn, and drops the nodes that no output needs.
Graph optimize(Graph graph, std::span<const Pass> passes, const Passes& chosen);

}  // namespace lamina::detail
