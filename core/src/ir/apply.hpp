// Where tensors meet graphs: an op runs at once if its operands hold values, is recorded if one is traced, and
// otherwise only gives its type.
#pragma once

#include "core/deferral.hpp"
#include "core/graph.hpp"

#include <functional>
#include <map>
#include <span>

namespace lamina::detail {

/// Gives the results of `op`, whose `types` the caller has worked out and checked.
Tensors applyAll(Op op, const Tensors& operands, std::span<const TensorType> types);

inline Tensor apply(Op op, const Tensors& operands, const TensorType& type) {
  return std::move(applyAll(std::move(op), operands, {&type, 1})[0]);
}

/// Runs one op at once. The runtime defines it.
Tensors evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types);

/// The graph in which an op on these would be recorded, or null. It is the innermost, so what does not depend on a
/// loop's steps is computed outside the loop.
std::shared_ptr<Graph> recorderOf(const Tensors& operands);

Tensor addInput(const std::shared_ptr<Graph>& graph, const TensorType& type);
Tensors resultsOf(const std::shared_ptr<Graph>& graph, NodeId id);

TensorTypes typesOf(const Tensors& tensors);

using TensorFunction = std::function<Tensors(const Tensors&)>;

/// For a function that uses no traced tensors but its arguments.
std::shared_ptr<const Graph> traceGraph(const TensorTypes& inputs, const TensorFunction& function);

/// Applies a graph's ops again, to other inputs.
Tensors replay(const Graph& graph, const Tensors& inputs);

/// Applies just the ops that lead from the `known` nodes to the `wanted` ones.
Tensors replay(const Graph& graph, const std::map<NodeId, Tensor>& known, const std::vector<NodeId>& wanted);

}  // namespace lamina::detail
