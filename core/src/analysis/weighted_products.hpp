// Which weight each product multiplies by, also through transposes and other ops on constants.
#pragma once

#include "core/graph.hpp"

#include <cstdint>
#include <utility>
#include <vector>

namespace lamina::detail {

/// The products outside loops that an output needs, each with the storage id of its weight among `weights`.
std::vector<std::pair<NodeId, std::uint64_t>> weightedProducts(const Graph& graph, const Narrowings& weights);

/// Gives each product the narrowing of its weight. Nothing measures the inputs in a loop, so there int8 is bfloat16.
Graph withNarrowings(const Graph& graph, const Narrowings& narrowings);

}  // namespace lamina::detail
