#pragma once

#include "core/graph.hpp"

namespace lamina::detail {

/// Two for each multiply-add in a node's matrix products and convolutions, as their definitions have them. NaN if that
/// depends on an unknown size.
double countFlops(const Graph& graph, const Node& node);

}  // namespace lamina::detail
