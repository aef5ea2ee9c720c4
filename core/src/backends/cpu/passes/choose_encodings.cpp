#include "backends/cpu/passes/passes.hpp"
#include "backends/cpu/product/appetite.hpp"
#include "backends/cpu/simd/routines.hpp"

namespace lamina::detail::cpu {
namespace {

/// A formula decodes whole rows, and a tile of its result at a time.
Appetite appetiteOf(const native::Formula& formula, const Signature& /*signature*/) {
  Appetite appetite{.encodesResult = true};
  for (const View& view : formula.views) {
    const int last = view.shape.rank() - 1;
    const bool readsRows = last >= 0 && view.shape[last] != 1 && view.strides[last] == 1;
    appetite.operands.push_back(readsRows ? std::nullopt : std::optional(Encoding()));
  }
  return appetite;
}

Appetite appetiteOfNode(const Graph& graph, const Node& node) {
  if (node.type.shape.elementCount() == 0) return {};
  if (const std::optional<native::Op> own = native::of(node.op)) {
    return std::visit(
        [&](const auto& op) {
          if constexpr (requires { appetiteOf(op, Signature()); }) return appetiteOf(op, signatureOf(graph, node));
          return Appetite();
        },
        *own);
  }
  if (const auto* pool = node.as<op::Pool>()) return cpu::appetiteOf(*pool, signatureOf(graph, node));
  return {};
}

/// What the readers of a value agree on.
struct Demand {
  std::optional<Encoding> wanted;

  void add(const std::optional<Encoding>& own) {
    if (own) wanted = wanted.value_or(*own) == *own ? *own : Encoding();
  }
};

}  // namespace

std::vector<Encoding> chooseEncodings(const Graph& graph) {
  // What is read only as a residual or by a formula gains from being narrow once it no longer fits in the cache.
  constexpr std::int64_t mostCachedElements = native::Chain::cacheBytes / 8;
  const bool hasBFloat16 = simd::narrowProducts(simd::Arithmetic::BFloat16) != nullptr;
  std::vector<Demand> demands(graph.size());
  std::vector<Encoding> encodings(graph.size());
  for (const NodeId output : graph.outputs()) demands[output].add(Encoding());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (node.as<op::Reshape>() != nullptr) {
      demands[node.operands[0]].add(demands[id].wanted);
      continue;
    }
    Appetite appetite = appetiteOfNode(graph, node);
    appetite.operands.resize(node.operands.size(), Encoding());
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      demands[node.operands[index]].add(appetite.operands[index]);
    }
    const bool isHalved = appetite.isNarrow && hasBFloat16 && node.type.shape.elementCount() > mostCachedElements;
    const Encoding unasked{isHalved ? Encoding::Kind::BFloat16 : Encoding::Kind::Float32};
    if (appetite.encodesResult) encodings[id] = demands[id].wanted.value_or(unasked);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].as<op::Reshape>() != nullptr) encodings[id] = encodings[graph[id].operands[0]];
  }
  return encodings;
}

}  // namespace lamina::detail::cpu
