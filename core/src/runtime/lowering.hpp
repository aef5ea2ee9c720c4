#pragma once

#include "runtime/device.hpp"

namespace lamina::detail {

/// Replaces each composite that the device does not support by its definition, also inside loops. Throws ValueError for
/// a plain op that it does not support.
Graph lower(Graph graph, const Device& device);

}  // namespace lamina::detail
