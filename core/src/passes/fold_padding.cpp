#include "ops/rules.hpp"
#include "passes/rewrite.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// A pool ignores its own padding, but not zeros that were put there for it. That is the same only for a maximum of
/// values that cannot be negative, with one of them in every window.
bool ignoresZeros(const op::Pool& pool, const Node& values) {
  const auto* function = values.as<op::Unary>();
  const auto reachesInput = [](const op::WindowAxis& along) {
    return std::max(along.padding.before, along.padding.after) < along.size;
  };
  return pool.kind == op::Pool::Kind::Max && function != nullptr && function->kind == op::Unary::Kind::Clip &&
         function->alpha >= 0 && values.type.shape.elementCount() > 0 && std::ranges::all_of(pool.window, reachesInput);
}

}  // namespace

Replacement foldPadding(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  const Node& input = graph[node.operands[0]];
  const auto* pad = input.as<op::Pad>();
  if (pad == nullptr || pad->mode != PadMode::Constant || pad->value != 0) return std::nullopt;
  if (node.as<op::Conv>() == nullptr && node.as<op::Pool>() == nullptr) return std::nullopt;
  if (pad->margins.front() != Margin{} || pad->margins.back() != Margin{}) return std::nullopt;

  Node folded = node;
  folded.operands[0] = input.operands[0];
  auto* pool = std::get_if<op::Pool>(&folded.op);
  op::Window& window = pool != nullptr ? pool->window : std::get<op::Conv>(folded.op).window;
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    Margin& padding = window[axis].padding;
    padding.before = paddingAmount(std::int64_t{padding.before} + pad->margins[axis + 1].before);
    padding.after = paddingAmount(std::int64_t{padding.after} + pad->margins[axis + 1].after);
  }
  if (pool != nullptr && !ignoresZeros(*pool, graph[input.operands[0]])) return std::nullopt;
  return graph.add(std::move(folded));
}

}  // namespace lamina::detail
