#include "graph/graph.hpp"

namespace lamina::detail {

double countFlops(const Graph& graph, const Node& node) {
  const auto shapeOf = [&](std::size_t operand) -> const Shape& { return graph[node.operands[operand]].type.shape; };
  const auto product = [](const Shape& places, const Shape& terms) {
    return 2 * static_cast<double>(places.elementCount()) * static_cast<double>(terms.elementCount());
  };
  if (const auto* matmul = node.as<op::MatMul>()) {
    return product(node.type.shape, (matmul->left ? matmul->left->shape : shapeOf(0)).slice(-1));
  }
  if (node.as<op::Conv>() != nullptr) return product(node.type.shape, shapeOf(1).slice(0, -1));
  if (node.as<op::ConvTranspose>() != nullptr) return product(shapeOf(0), shapeOf(1).slice(0, -1));
  if (const auto* chain = node.as<op::Chain>()) return chain->flops;
  const auto* scan = node.as<op::Scan>();
  if (scan == nullptr) return 0;
  double eachStep = 0;
  for (NodeId id = 0; id < scan->body->size(); ++id) eachStep += countFlops(*scan->body, (*scan->body)[id]);
  return eachStep * static_cast<double>(shapeOf(scan->carries)[0].value());
}

}  // namespace lamina::detail
