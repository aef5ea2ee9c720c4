#include "passes/rewrite.hpp"

namespace lamina::detail {

Replacement foldConstants(Rewriter& rewriter, const Node& node) {
  Tensors values;
  for (const NodeId operand : node.operands) {
    const Tensor* value = rewriter.graph.constant(operand);
    if (value == nullptr) return std::nullopt;
    values.push_back(*value);
  }
  return rewriter.graph.addConstant(apply(node.op, values, node.type));
}

}  // namespace lamina::detail
