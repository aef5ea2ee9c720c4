#include "backends/cpu/passes/passes.hpp"

namespace lamina::detail::cpu {

Replacement fuseReduction(Rewriter& rewriter, const Node& node) {
  constexpr std::int64_t fewestElements = 1 << 13;  // fewer stay in the first cache anyway
  Graph& graph = rewriter.graph;
  const auto* reduce = node.as<op::Reduce>();
  NodeId source = node.operands[0];
  const Shape shape = graph[source].type.shape;
  if (reduce == nullptr || shape.elementCount() < fewestElements || !rewriter.isUsedOnce(source)) return std::nullopt;
  if (graph[source].as<op::Reshape>() != nullptr) source = graph[source].operands[0];
  const auto formula = native::as<native::Formula>(graph[source]);
  if (!formula || !rewriter.isUsedOnce(source)) return std::nullopt;
  return graph.add({native::wrap(native::Reduction{*formula, *reduce, shape}, 0), graph[source].operands, node.type});
}

}  // namespace lamina::detail::cpu
