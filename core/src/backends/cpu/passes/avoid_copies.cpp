#include "analysis/cost.hpp"
#include "backends/cpu/passes/passes.hpp"

namespace lamina::detail::cpu {
namespace {

/// The node as a view of its operand, if it is a `Kind`.
template <class Kind>
std::optional<View> asView(const Graph& graph, const Node& node) {
  const auto* op = node.as<Kind>();
  return op != nullptr ? std::optional(viewOf(*op, graph[node.operands[0]].type.shape)) : std::nullopt;
}

Replacement readTransposesInPlace(Graph& graph, Node node, native::MatMul matmul) {
  const double flops = countFlops(graph, node);
  const Node& left = graph[node.operands[0]];
  const Node& right = graph[node.operands[1]];
  // The left matrix is read along its rows. Against a single right one, all its rows must be evenly spaced too.
  const std::optional<View> leftView = matmul.left ? std::nullopt : asView<op::Transpose>(graph, left);
  if (leftView && leftView->strides[leftView->shape.rank() - 1] == 1 &&
      (matmul.right ? matmul.right->shape : right.type.shape).slice(0, -2).elementCount() > 1) {
    matmul.left = leftView;
    node.operands[0] = left.operands[0];
  }
  if (!matmul.right && right.as<op::Transpose>() != nullptr) {
    matmul.right = asView<op::Transpose>(graph, right);
    node.operands[1] = right.operands[0];
  }
  node.op = native::wrap(matmul, flops);
  return graph.add(std::move(node));
}

}  // namespace

Replacement transposeWeightsInPlace(Rewriter& rewriter, const Node& node) {
  if (node.as<op::MatMul>() == nullptr) return std::nullopt;
  const Node& right = rewriter.graph[node.operands[1]];
  if (right.as<op::Transpose>() == nullptr || right.type.shape.rank() != 2 ||
      rewriter.graph.constant(right.operands[0]) == nullptr) {
    return std::nullopt;
  }
  return readTransposesInPlace(rewriter.graph, node, native::as<native::MatMul>(node).value());
}

Replacement avoidCopies(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  if (const auto matmul = native::as<native::MatMul>(node)) return readTransposesInPlace(graph, node, *matmul);
  std::optional<View> view = asView<op::Transpose>(graph, node);
  if (!view) view = asView<op::Slice>(graph, node);
  if (!view || !view->isContiguous()) return std::nullopt;
  if (graph[node.operands[0]].type.shape.elementCount() != node.type.shape.elementCount()) return std::nullopt;
  return graph.add({op::Reshape{node.type.shape}, node.operands, node.type});
}

}  // namespace lamina::detail::cpu
