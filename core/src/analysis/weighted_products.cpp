#include "analysis/weighted_products.hpp"

#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// The largest weight that a constant is made from.
struct Source {
  bool isConstant = false;
  std::uint64_t weight = 0;
  std::int64_t size = 0;  ///< 0 if there is none
};

using Sources = std::vector<Source>;

Sources sourcesOf(const Graph& graph, const Narrowings& weights, const Sources& ofInputs = {}) {
  Sources sources(graph.size());
  for (std::size_t index = 0; index < ofInputs.size(); ++index) sources[graph.inputs()[index]] = ofInputs[index];
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::vector<NodeId>& operands = graph[id].operands;
    const auto sourceAt = [&](NodeId operand) { return sources[operand]; };
    if (const Tensor* value = graph.constant(id)) {
      const std::uint64_t storage = TensorAccess::storageId(*value);
      sources[id] = {true, storage, weights.contains(storage) ? value->shape().elementCount() : 0};
    } else if (!operands.empty() && std::ranges::all_of(operands, &Source::isConstant, sourceAt)) {
      sources[id] = sourceAt(std::ranges::max(operands, {}, [&](NodeId operand) { return sources[operand].size; }));
    }
  }
  return sources;
}

/// Null for an op that is no product.
template <class AnyOp>
auto narrowingIn(AnyOp& op) {
  using Found = std::conditional_t<std::is_const_v<AnyOp>, const Narrowing*, Narrowing*>;
  return std::visit(
      [](auto& kind) -> Found {
        if constexpr (requires { kind.narrowing; }) return &kind.narrowing;
        return nullptr;
      },
      op);
}

bool isWeighted(const Node& node, const Sources& sources) {
  return narrowingIn(node.op) != nullptr && sources[node.operands[1]].size > 0 && !sources[node.operands[0]].isConstant;
}

Graph narrowed(const Graph& graph, const Narrowings& narrowings, const Sources& ofInputs, bool isInLoop) {
  const Sources sources = sourcesOf(graph, narrowings, ofInputs);
  Graph result;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    if (isWeighted(node, sources)) {
      const Narrowing& given = narrowings.at(sources[node.operands[1]].weight);
      *narrowingIn(node.op) = isInLoop ? Narrowing{std::min(given.precision, ComputePrecision::BFloat16)} : given;
    } else if (auto* scan = std::get_if<op::Scan>(&node.op)) {
      Sources inner(scan->carries + scan->sequences);
      while (inner.size() < node.operands.size()) inner.push_back(sources[node.operands[inner.size()]]);
      scan->body = std::make_shared<const Graph>(narrowed(*scan->body, narrowings, inner, true));
    }
    result.add(std::move(node));
  }
  result.setOutputs(graph.outputs());
  return result;
}

}  // namespace

std::vector<std::pair<NodeId, std::uint64_t>> weightedProducts(const Graph& graph, const Narrowings& weights) {
  const Sources sources = sourcesOf(graph, weights);
  const std::vector<int> uses = countUses(graph);
  std::vector<std::pair<NodeId, std::uint64_t>> products;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (uses[id] > 0 && isWeighted(graph[id], sources))
      products.emplace_back(id, sources[graph[id].operands[1]].weight);
  }
  return products;
}

Graph withNarrowings(const Graph& graph, const Narrowings& narrowings) {
  return narrowed(graph, narrowings, {}, false);
}

}  // namespace lamina::detail
