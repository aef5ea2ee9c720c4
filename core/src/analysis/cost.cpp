#include "analysis/cost.hpp"

#include "ops/composites.hpp"

#include <cmath>

namespace lamina::detail {
namespace {

double sizeOf(const Shape& shape) { return shape.isKnown() ? static_cast<double>(shape.elementCount()) : NAN; }

double flopsOfAll(const Graph& graph) {
  double flops = 0;
  for (NodeId id = 0; id < graph.size(); ++id) flops += countFlops(graph, graph[id]);
  return flops;
}

}  // namespace

double countFlops(const Graph& graph, const Node& node) {
  const auto shapeOf = [&](std::size_t operand) -> const Shape& { return graph[node.operands[operand]].type.shape; };
  const auto product = [](const Shape& places, const Shape& terms) { return 2 * sizeOf(places) * sizeOf(terms); };
  if (node.as<op::MatMul>() != nullptr) return product(node.type.shape, shapeOf(0).slice(-1));
  if (node.as<op::Conv>() != nullptr) return product(node.type.shape, shapeOf(1).slice(0, -1));
  if (node.as<op::ConvTranspose>() != nullptr) return product(shapeOf(0), shapeOf(1).slice(0, -1));
  if (node.as<op::KernelGradient>() != nullptr) return product(node.type.shape, shapeOf(1).slice(0, -1));
  if (const auto* native = node.as<op::Native>()) return native->flops;
  if (const auto* scan = node.as<op::Scan>()) return flopsOfAll(*scan->body) * sizeOf({scan->steps});
  if (!isComposite(node.op)) return 0;

  const auto definition = std::make_shared<Graph>(Graph::Role::Outline);
  Tensors operands;
  for (const NodeId operand : node.operands) operands.push_back(addInput(definition, graph[operand].type));
  expand(node.op, operands);
  return flopsOfAll(*definition);
}

}  // namespace lamina::detail
