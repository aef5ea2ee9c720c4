#include "backends/cuda/passes.hpp"

#include "analysis/cost.hpp"
#include "backends/cuda/native.hpp"
#include "passes/fuse_elementwise.hpp"
#include "passes/optimize.hpp"
#include "passes/rewrite.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail::cuda {
namespace {

using Gives = kernels::Convolution::Gives;

bool allowsRounding(const Narrowing& narrowing) { return narrowing.precision != ComputePrecision::Float32; }

/// The first `count` axes go to the end.
Node rotated(const Graph& graph, NodeId operand, int count) {
  const Shape& shape = graph[operand].type.shape;
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::rotate(axes, axes.begin() + count);
  return {op::Transpose{axes}, {operand}, {shape.slice(count) + shape.slice(0, count)}};
}

bool transposesMatrices(const Node& node) {
  const auto* transpose = node.as<op::Transpose>();
  if (transpose == nullptr) return false;
  std::vector<int> axes = transpose->axes;
  std::swap(axes.back(), axes[axes.size() - 2]);
  return std::ranges::is_sorted(axes);
}

Node withOp(Node node, native::Op op, const Graph& graph) {
  node.op = op::Native{std::move(op), countFlops(graph, node)};
  return node;
}

NodeId addProduct(Graph& graph, const Node& node, const op::MatMul& matmul) {
  native::Product product{.mayRound = allowsRounding(matmul.narrowing)};
  std::vector<NodeId> operands = node.operands;
  for (std::size_t side = 0; side < operands.size(); ++side) {
    product.isTransposed[side] = transposesMatrices(graph[operands[side]]);
    if (product.isTransposed[side]) operands[side] = graph[operands[side]].operands[0];
  }
  Node made = withOp(node, product, graph);
  made.operands = std::move(operands);
  return graph.add(std::move(made));
}

template <class Kind>
NodeId addConvolution(Rewriter& rewriter, const Node& node, const Kind& op, Gives gives) {
  Graph& graph = rewriter.graph;
  Node made = withOp(node, native::Convolution{gives, op.window, op.usesCudnn, allowsRounding(op.narrowing)}, graph);
  const Node weights = rotated(graph, node.operands[1], node.type.shape.rank() - 1);
  const Replacement folded = foldConstants(rewriter, weights);
  made.operands[1] = folded ? *folded : graph.add(weights);
  return graph.add(std::move(made));
}

NodeId addKernelGradient(Graph& graph, const Node& node, const op::KernelGradient& op) {
  Node made = withOp(node, native::Convolution{Gives::Weights, op.window, op.usesCudnn}, graph);
  made.type.shape = node.type.shape.slice(-1) + node.type.shape.slice(0, -1);
  return graph.add(rotated(graph, graph.add(std::move(made)), 1));
}

Replacement toLibraryForm(Rewriter& rewriter, const Node& node) {
  if (const auto* op = node.as<op::MatMul>()) return addProduct(rewriter.graph, node, *op);
  if (const auto* op = node.as<op::Conv>()) return addConvolution(rewriter, node, *op, Gives::Output);
  if (const auto* op = node.as<op::ConvTranspose>()) return addConvolution(rewriter, node, *op, Gives::Input);
  if (const auto* op = node.as<op::KernelGradient>()) return addKernelGradient(rewriter.graph, node, *op);
  return std::nullopt;
}

Graph fuseFormulas(const Graph& graph) {
  return fuseElementwise(graph, [](FusedFormula formula) { return op::Native{native::Op(std::move(formula))}; });
}

}  // namespace

Graph optimizeForGpu(Graph graph, const Passes& chosen) {
  static constexpr std::array<Pass, 4> optional{{{"fold constants", rewriting<foldConstants>},
                                                 {"simplify layout", rewriting<simplifyLayout>},
                                                 {"fold padding", rewriting<foldPadding>},
                                                 {"fuse elementwise ops", fuseFormulas}}};
  static constexpr std::array<Pass, 1> required{{{"take the libraries' forms", rewriting<toLibraryForm>}}};
  graph = optimize(std::move(graph), optional, chosen);
  return optimize(std::move(graph), required, {});
}

}  // namespace lamina::detail::cuda
