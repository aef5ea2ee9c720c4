#include "ir/graph.hpp"

namespace lamina::detail {

Tensors replay(const Graph& graph, const Tensors& inputs) {
  std::vector<int> uses = countUses(graph);
  Tensors values(graph.size());
  auto input = inputs.begin();
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.as<op::Input>() != nullptr) {
      values[id] = *input++;
    } else if (const Tensor* constant = graph.constant(id)) {
      values[id] = *constant;
    } else if (uses[id] > 0) {
      Tensors operands;
      for (const NodeId operand : node.operands) {
        operands.push_back(--uses[operand] == 0 ? std::move(values[operand]) : values[operand]);
      }
      values[id] = apply(node.op, operands, node.type);
    }
  }
  Tensors outputs;
  for (const NodeId output : graph.outputs()) outputs.push_back(values[output]);
  return outputs;
}

}  // namespace lamina::detail
