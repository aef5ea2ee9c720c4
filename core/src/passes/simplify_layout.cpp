#include <lamina/core/ops/layout.hpp>

#include "ops/rules.hpp"
#include "passes/rewrite.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

Replacement mergeReshapes(Graph& graph, const Node& node) {
  NodeId source = node.operands[0];
  if (graph[source].as<op::Reshape>() != nullptr) source = graph[source].operands[0];
  return graph[source].type == node.type ? source : graph.add({node.op, {source}, node.type});
}

Replacement mergeTransposes(Graph& graph, const Node& node, const op::Transpose& second) {
  const Node& operand = graph[node.operands[0]];
  const auto* first = operand.as<op::Transpose>();
  if (first == nullptr) return std::nullopt;
  op::Transpose both;
  for (const int axis : second.axes) both.axes.push_back(first->axes[axis]);
  return std::ranges::is_sorted(both.axes) ? operand.operands[0] : graph.add({both, operand.operands, node.type});
}

/// Repeating along one axis, and then along one outside it, is one broadcast.
Replacement mergeRepeats(Graph& graph, const Node& node) {
  const Node& reshaped = graph[node.operands[0]];
  const Shape& second = node.type.shape;
  if (second.rank() != 3 || reshaped.as<op::Reshape>() == nullptr || reshaped.type.shape != second.with(1, 1))
    return std::nullopt;
  const Node& inner = graph[reshaped.operands[0]];
  if (inner.as<op::Broadcast>() == nullptr || second.elementCount() == 0) return std::nullopt;
  const Shape& first = inner.type.shape;
  const Shape& source = graph[inner.operands[0]].type.shape;
  if (source.rank() != first.rank() || first.rank() < 1 || first.rank() + 2 > Shape::maxRank || source[0] != first[0] ||
      first[0].value() % second[0].value() != 0) {
    return std::nullopt;
  }
  const auto add = [&](Op op, NodeId operand, const Shape& shape) {
    return graph.add({std::move(op), {operand}, {shape, node.type.dtype}});
  };
  const Shape from = Shape{second[0], 1, first[0] / second[0]} + source.slice(1);
  const Shape to = Shape{second[0], second[1], first[0] / second[0]} + first.slice(1);
  return add(op::Reshape{second}, add(op::Broadcast{to}, add(op::Reshape{from}, inner.operands[0], from), to), second);
}

/// The one transpose that all the operands come from, constants apart.
const op::Transpose* commonTranspose(const Graph& graph, const Node& node) {
  const op::Transpose* common = nullptr;
  for (const NodeId operand : node.operands) {
    if (graph.constant(operand) != nullptr) continue;
    const auto* transpose = graph[operand].as<op::Transpose>();
    if (transpose == nullptr || std::ssize(transpose->axes) != node.type.shape.rank()) return nullptr;
    if (common != nullptr && common->axes != transpose->axes) return nullptr;
    common = transpose;
  }
  return common;
}

/// The op that does the same work before the transpose, if there is one.
std::optional<Op> beforeTranspose(const Node& node, const std::vector<int>& axes) {
  if (node.as<op::Unary>() != nullptr || node.as<op::Binary>() != nullptr) return node.op;
  if (const auto* concat = node.as<op::Concat>()) return op::Concat{axes[concat->axis]};
  if (const auto* pad = node.as<op::Pad>()) {
    op::Pad moved = *pad;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) moved.margins[axes[axis]] = pad->margins[axis];
    return moved;
  }
  return std::nullopt;
}

Replacement sinkTranspose(Graph& graph, const Node& node) {
  const op::Transpose* transpose = commonTranspose(graph, node);
  if (transpose == nullptr) return std::nullopt;
  std::optional<Op> op = beforeTranspose(node, transpose->axes);
  if (!op) return std::nullopt;

  const std::vector<int> undo = inverseOrder(transpose->axes);
  Node earlier{std::move(*op), {}, {.dtype = node.type.dtype}};
  for (const int axis : undo) earlier.type.shape.append(node.type.shape[axis]);
  for (const NodeId operand : node.operands) {
    if (const Tensor* constant = graph.constant(operand)) {
      Tensor value = *constant;
      while (value.rank() < node.type.shape.rank()) value = ops::expandDims(value, 0);
      earlier.operands.push_back(graph.addConstant(ops::transpose(value, undo)));
    } else {
      earlier.operands.push_back(graph[operand].operands[0]);
    }
  }
  return graph.add({*transpose, {graph.add(std::move(earlier))}, node.type});
}

}  // namespace

Replacement simplifyLayout(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  if (node.as<op::Reshape>() != nullptr) return mergeReshapes(graph, node);
  if (const auto* transpose = node.as<op::Transpose>()) return mergeTransposes(graph, node, *transpose);
  if (node.as<op::Broadcast>() != nullptr) return mergeRepeats(graph, node);
  return sinkTranspose(graph, node);
}

}  // namespace lamina::detail
