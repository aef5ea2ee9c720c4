#pragma once

#include "core/graph.hpp"

#include <string>

namespace lamina::detail {

/// Describes the first node that is out of order, or whose types do not follow from its operands'. Empty if there is
/// none. What a native op needs is left to its device.
std::string findFault(const Graph& graph);

}  // namespace lamina::detail
