#include "ir/graph.hpp"

#include <cmath>

namespace lamina::detail {
namespace {

double sizeOf(const Shape& shape) { return shape.isKnown() ? static_cast<double>(shape.elementCount()) : NAN; }

}  // namespace

double countFlops(const Graph& graph, const Node& node) {
  const auto shapeOf = [&](std::size_t operand) -> const Shape& { return graph[node.operands[operand]].type.shape; };
  const auto product = [](const Shape& places, const Shape& terms) { return 2 * sizeOf(places) * sizeOf(terms); };
  if (const auto* matmul = node.as<op::MatMul>()) {
    return product(node.type.shape, (matmul->left ? matmul->left->shape : shapeOf(0)).slice(-1));
  }
  if (node.as<op::Conv>() != nullptr) return product(node.type.shape, shapeOf(1).slice(0, -1));
  if (node.as<op::ConvTranspose>() != nullptr) return product(shapeOf(0), shapeOf(1).slice(0, -1));
  if (node.as<op::KernelGradient>() != nullptr) return product(node.type.shape, shapeOf(1).slice(0, -1));
  if (const auto* chain = node.as<op::Chain>()) return chain->flops;
  const auto* scan = node.as<op::Scan>();
  if (scan == nullptr) return 0;
  double eachStep = 0;
  for (NodeId id = 0; id < scan->body->size(); ++id) eachStep += countFlops(*scan->body, (*scan->body)[id]);
  return eachStep * sizeOf(shapeOf(scan->carries).slice(0, 1));
}

}  // namespace lamina::detail
