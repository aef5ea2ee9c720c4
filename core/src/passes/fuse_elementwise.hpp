#pragma once

#include "core/graph.hpp"
#include "ir/formula.hpp"

namespace lamina::detail {

/// Makes one of a device's own ops.
using FormulaWrapper = op::Native (*)(FusedFormula formula);

/// Turns connected elementwise ops, with the slices and broadcasts that they read, into formulas. The nodes that those
/// replace stay behind, unused.
Graph fuseElementwise(const Graph& graph, FormulaWrapper asNative);

}  // namespace lamina::detail
