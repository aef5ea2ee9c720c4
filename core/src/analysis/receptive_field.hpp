#pragma once

#include "core/graph.hpp"

#include <map>

namespace lamina::detail {

/// See Outline's members of these names. The graph is as it was traced, before any pass.
std::optional<std::int64_t> receptiveField(const Graph& graph, NodeId input, int axis, NodeId output);
std::optional<int> axisKeepingPositions(const Graph& graph, const std::map<NodeId, int>& axes, NodeId output);

}  // namespace lamina::detail
