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

/// -1 for a node that resamples none.
int resizedAxisOf(const Node& node) {
  if (const auto* gradient = node.as<op::ResizeGradient>()) return gradient->of.axis;
  return node.as<op::Resize>() != nullptr ? node.as<op::Resize>()->axis : -1;
}

native::Resizes::Step asResizeStep(const Node& node) {
  if (const auto* gradient = node.as<op::ResizeGradient>()) return *gradient;
  return std::get<op::Resize>(node.op);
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

Replacement sumOuterProductsInPlace(Rewriter& rewriter, const Node& node) {
  constexpr std::int64_t fewestRows = 256;  // fewer are quickly transposed
  Graph& graph = rewriter.graph;
  if (node.as<op::MatMul>() == nullptr || node.type.shape.rank() != 2) return std::nullopt;
  const Node& left = graph[node.operands[0]];
  const auto* turn = left.as<op::Transpose>();
  if (turn == nullptr || turn->axes != std::vector{1, 0} || left.type.shape[1].value() < fewestRows ||
      graph.constant(node.operands[1]) != nullptr || node.type.shape.elementCount() == 0) {
    return std::nullopt;
  }
  const auto asSample = [&](NodeId rows) {
    const Shape shape = Shape{1} + graph[rows].type.shape;
    return graph.add({op::Reshape{shape}, {rows}, {shape}});
  };
  const op::KernelGradient pointwise{op::Window(1), node.type.shape[0].value()};
  const NodeId sums =
      graph.add({pointwise, {asSample(left.operands[0]), asSample(node.operands[1])}, {Shape{1} + node.type.shape}});
  return graph.add({op::Reshape{node.type.shape}, {sums}, node.type});
}

Replacement joinResizes(Rewriter& rewriter, const Node& node) {
  const Node& before = rewriter.graph[node.operands[0]];
  const int first = resizedAxisOf(before);
  const int second = resizedAxisOf(node);
  if (std::min(first, second) < 0 || std::abs(first - second) != 1 || !rewriter.isUsedOnce(node.operands[0]))
    return std::nullopt;
  const native::Resizes both{
      {asResizeStep(first < second ? before : node), asResizeStep(first < second ? node : before)}};
  return rewriter.graph.add({native::wrap(both, 0), before.operands, node.type});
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
