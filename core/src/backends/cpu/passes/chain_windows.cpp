#include "analysis/cost.hpp"
#include "backends/cpu/passes/passes.hpp"
#include "backends/cpu/product/winograd.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cpu {
namespace {

std::optional<native::Chain::Link> asLink(const Graph& graph, const Node& node) {
  native::Chain::Link link{op::Pool{}, node.type.shape, static_cast<int>(node.operands.size()) - 1};
  if (const auto* pool = node.as<op::Pool>()) {
    link.op = *pool;
  } else if (const auto conv = native::as<native::Conv>(node)) {
    // Every band reads the weights again, and Winograd's method needs taller bands than would fit.
    const Tensor* weights = graph.constant(node.operands[1]);
    if (weights == nullptr || byteCount(weights->type()) > native::Chain::cacheBytes / 2) return std::nullopt;
    if (chooseWinogradTile(*conv, signatureOf(graph, node))) return std::nullopt;
    link.op = *conv;
  } else {
    return std::nullopt;
  }
  const op::WindowAxis& along = link.window().front();
  const bool rowsReachInput = std::max(along.padding.before, along.padding.after) < along.extent() &&
                              graph[node.operands[0]].type.shape.elementCount() > 0;
  const bool hasEnoughPixels = node.type.shape.slice(1, -1).elementCount() >= native::Chain::fewestPixels;
  return rowsReachInput && hasEnoughPixels ? std::optional(link) : std::nullopt;
}

}  // namespace

Replacement chainWindows(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  const std::optional<native::Chain::Link> link = asLink(graph, node);
  const Node& before = graph[node.operands[0]];
  if (!link || !rewriter.isUsedOnce(node.operands[0]) || byteCount(before.type) <= native::Chain::cacheBytes) {
    return std::nullopt;
  }
  native::Chain chain;
  if (const auto begun = native::as<native::Chain>(before); begun && begun->links.size() < native::Chain::maxLinks) {
    chain = *begun;
  } else if (const std::optional<native::Chain::Link> first = asLink(graph, before)) {
    chain = {{*first}, countFlops(graph, before), before.origin};
  } else {
    return std::nullopt;
  }
  chain.links.push_back(*link);
  chain.flops += countFlops(graph, node);
  Node longer{native::wrap(chain, chain.flops), before.operands, node.type};
  longer.operands.insert(longer.operands.end(), node.operands.begin() + 1, node.operands.end());
  if (chain.firstOrigin && node.origin && chain.firstOrigin != node.origin) {
    longer.origin = std::make_shared<const std::string>(*chain.firstOrigin + " to " + *node.origin);
  }
  return graph.add(std::move(longer));
}

}  // namespace lamina::detail::cpu
