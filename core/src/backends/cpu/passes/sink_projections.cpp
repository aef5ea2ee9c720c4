#include "analysis/cost.hpp"
#include "backends/cpu/passes/passes.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

/// Those of the product's tallest tiles.
constexpr std::int64_t enoughRows = 12;

/// The product with constant weights whose rows, reshaped to (steps, batch, ...), are all that a `sequence` is.
const Node* projectionOf(const Rewriter& rewriter, NodeId sequence) {
  const Graph& graph = rewriter.graph;
  const Shape& shape = graph[sequence].type.shape;
  if (graph[sequence].as<op::Reshape>() == nullptr || !rewriter.isUsedOnce(sequence)) return nullptr;
  if (shape.rank() < 3 || shape[0] == 0 || shape[1].value() < enoughRows) return nullptr;

  const Node& product = graph[graph[sequence].operands[0]];
  const auto matmul = native::as<native::MatMul>(product);
  const auto conv = native::as<native::Conv>(product);
  const bool keepsRowsApart = matmul ? product.type.shape.rank() == 2 && !matmul->left && !matmul->epilogue.hasResidual
                                     : conv && !conv->epilogue.hasResidual;
  const auto isConstant = [&](NodeId operand) { return graph.constant(operand) != nullptr; };
  const bool fits = keepsRowsApart && rewriter.isUsedOnce(graph[sequence].operands[0]) &&
                    product.type.shape.slice(1) == shape.slice(2) &&
                    std::all_of(product.operands.begin() + 1, product.operands.end(), isConstant);
  return fits ? &product : nullptr;
}

/// The `body` with its input number `index` made by the product, from one step's rows of that product's input.
std::shared_ptr<const Graph> withProjection(const Graph& body, std::size_t index, const Graph& outer, Node product) {
  const NodeId replaced = body.inputs()[index];
  const Dim rows = body[replaced].type.shape[0];
  const Dim steps = product.type.shape[0] / rows;
  product.op =
      native::wrap(native::of(product.op).value(), countFlops(outer, product) / static_cast<double>(steps.value()));
  product.type = body[replaced].type;

  const auto sunk = std::make_shared<Graph>();
  std::vector<NodeId> renamed;
  for (NodeId id = 0; id < body.size(); ++id) {
    Node node = id == replaced ? product : body[id];
    for (NodeId& operand : node.operands) {
      if (id != replaced) {
        operand = renamed[operand];
      } else if (&operand == node.operands.data()) {
        operand = sunk->add({op::Input{}, {}, {outer[operand].type.shape.with(0, rows)}});
      } else {
        operand = sunk->addConstant(*outer.constant(operand));
      }
    }
    renamed.push_back(sunk->add(std::move(node)));
  }
  std::vector<NodeId> outputs = body.outputs();
  for (NodeId& output : outputs) output = renamed[output];
  sunk->setOutputs(std::move(outputs));
  return sunk;
}

}  // namespace

Replacement sinkProjections(Rewriter& rewriter, const Node& node) {
  if (node.as<op::Scan>() == nullptr) return std::nullopt;
  Graph& graph = rewriter.graph;
  Node loop = node;
  auto& scan = std::get<op::Scan>(loop.op);
  for (std::size_t index = scan.carries; index < scan.carries + scan.sequences; ++index) {
    NodeId& sequence = loop.operands[index];
    const Node* product = projectionOf(rewriter, sequence);
    if (product == nullptr) continue;
    scan.body = withProjection(*scan.body, index, graph, *product);
    const Shape byStep = graph[sequence].type.shape.slice(0, 2) + graph[product->operands[0]].type.shape.slice(1);
    sequence = graph.add({op::Reshape{byStep}, {product->operands[0]}, {byStep}});
  }
  return graph.add(std::move(loop));
}

}  // namespace lamina::detail::cpu
