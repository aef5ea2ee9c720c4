#include "passes/rewrite.hpp"

namespace lamina::detail {

Graph rewrite(const Graph& graph, Rule rule) {
  const std::vector<int> uses = countUses(graph);
  Rewriter rewriter;
  std::vector<NodeId> renamed(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (uses[id] == 0 && graph[id].as<op::Input>() == nullptr) continue;
    Node node = graph[id];
    for (NodeId& operand : node.operands) operand = renamed[operand];
    rewriter.graph.setOrigin(node.origin);
    const NodeId firstAdded = rewriter.graph.size();
    const Replacement replacement =
        node.operands.empty() || node.as<op::Result>() != nullptr ? std::nullopt : rule(rewriter, node);
    renamed[id] = replacement ? *replacement : rewriter.graph.add(std::move(node));
    rewriter.uses.resize(rewriter.graph.size());
    rewriter.uses[renamed[id]] += uses[id];
    for (NodeId added = firstAdded; added < rewriter.graph.size(); ++added) {
      for (const NodeId operand : rewriter.graph[added].operands)
        rewriter.uses[operand] += operand >= firstAdded ? 1 : 0;
    }
  }
  std::vector<NodeId> outputs = graph.outputs();
  for (NodeId& output : outputs) output = renamed[output];
  rewriter.graph.setOutputs(std::move(outputs));
  return std::move(rewriter.graph);
}

}  // namespace lamina::detail
