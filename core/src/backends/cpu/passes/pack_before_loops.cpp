#include "analysis/cost.hpp"
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/passes/passes.hpp"
#include "backends/cpu/simd/routines.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

/// A product's right side, as a view of one of the loop's operands.
struct Steady {
  std::size_t operand;
  View matrix;
};

std::optional<Steady> steadyWeightsOf(const Node& product, const op::Scan& scan) {
  const Graph& body = *scan.body;
  if (product.as<op::MatMul>() == nullptr || product.type.shape.elementCount() == 0) return std::nullopt;
  const Node& right = body[product.operands[1]];
  const auto* turn = right.as<op::Transpose>();
  const NodeId source = turn != nullptr ? right.operands[0] : product.operands[1];
  const std::size_t operand = std::ranges::find(body.inputs(), source) - body.inputs().begin();
  const Shape& shape = right.type.shape;
  if (operand < scan.carries + scan.sequences || operand == body.inputs().size() || shape.rank() != 2 || shape[0] == 0)
    return std::nullopt;
  return Steady{operand, turn != nullptr ? viewOf(*turn, body[source].type.shape) : View::whole(shape)};
}

}  // namespace

Replacement packBeforeLoops(Rewriter& rewriter, const Node& node) {
  const auto* scan = node.as<op::Scan>();
  if (scan == nullptr) return std::nullopt;
  Graph& graph = rewriter.graph;
  const Graph& old = *scan->body;
  const std::vector<int> uses = countUses(old);
  const std::int64_t width = simd::products().panelWidth;
  Node loop = node;
  const auto body = std::make_shared<Graph>();
  std::vector<NodeId> renamed(old.size());
  for (const NodeId input : old.inputs()) renamed[input] = body->add(old[input]);
  for (NodeId id = 0; id < old.size(); ++id) {
    if (old[id].as<op::Input>() != nullptr || uses[id] == 0) continue;
    Node step = old[id];
    for (NodeId& operand : step.operands) operand = renamed[operand];
    const std::optional<Steady> steady = steadyWeightsOf(old[id], *scan);
    if (steady && graph.constant(node.operands[steady->operand]) == nullptr) {
      const Shape& shape = steady->matrix.shape;
      const TensorType panels{shape.with(1, divideRoundingUp(shape[1].value(), width) * width)};
      loop.operands.push_back(
          graph.add({native::wrap(native::Pack{steady->matrix}, 0), {node.operands[steady->operand]}, panels}));
      step.operands[1] = body->add({op::Input{}, {}, panels});
      native::MatMul product;
      product.right = View::whole(shape);
      product.isPacked = true;
      step.op = native::wrap(product, countFlops(old, old[id]));
    }
    renamed[id] = body->add(std::move(step));
  }
  if (loop.operands.size() == node.operands.size()) return std::nullopt;
  std::vector<NodeId> outputs = old.outputs();
  for (NodeId& output : outputs) output = renamed[output];
  body->setOutputs(std::move(outputs));
  std::get<op::Scan>(loop.op).body = body;
  return graph.add(std::move(loop));
}

}  // namespace lamina::detail::cpu
