#include "ops/rules.hpp"
#include "passes/rewrite.hpp"

namespace lamina::detail {

// Pools are left alone: they ignore their own padding, but not zeros that were put there for them.
Replacement foldPadding(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.as<op::Conv>();
  if (conv == nullptr) return std::nullopt;
  const Node& input = rewriter.graph[node.operands[0]];
  const auto* pad = input.as<op::Pad>();
  if (pad == nullptr || pad->mode != PadMode::Constant || pad->value != 0) return std::nullopt;
  if (pad->margins.front() != Margin{} || pad->margins.back() != Margin{}) return std::nullopt;

  op::Conv padded = *conv;
  for (std::size_t axis = 0; axis < padded.window.size(); ++axis) {
    Margin& padding = padded.window[axis].padding;
    padding.before = paddingAmount(std::int64_t{padding.before} + pad->margins[axis + 1].before);
    padding.after = paddingAmount(std::int64_t{padding.after} + pad->margins[axis + 1].after);
  }
  std::vector<NodeId> operands = node.operands;
  operands[0] = input.operands[0];
  return rewriter.graph.add({padded, operands, node.type});
}

}  // namespace lamina::detail
