#pragma once

#include "core/graph.hpp"

#include <optional>
#include <vector>

namespace lamina::detail {

/// The graph that a pass is building.
struct Rewriter {
  Graph graph{Graph::Role::Whole};
  std::vector<int> uses;

  /// Whether only the node at hand reads `id`. A rule that absorbed a shared node would compute it twice.
  bool isUsedOnce(NodeId id) const { return uses.at(id) == 1; }
};

/// The node that takes another's place, or nothing to keep it.
using Replacement = std::optional<NodeId>;

/// Looks at one node, whose operands are already in the new graph. It may add nodes, but changes none that is still to
/// be read.
using Rule = Replacement (*)(Rewriter& rewriter, const Node& node);

/// Copies the inputs, and every node that an output needs, through `rule`.
Graph rewrite(const Graph& graph, Rule rule);

/// A rule as a pass.
template <Rule TheRule>
Graph rewriting(const Graph& graph) {
  return rewrite(graph, TheRule);
}

// The rules that suit any device.

/// Computes the ops whose operands are all constant. Graphs share a large result that they derive in the same way.
Replacement foldConstants(Rewriter& rewriter, const Node& node);

/// Merges reshapes and transposes, and moves transposes later until they meet and cancel. This lets a channels-first
/// network run channels-last from end to end.
Replacement simplifyLayout(Rewriter& rewriter, const Node& node);

/// Makes zero padding a part of the convolution or the pool that reads it.
Replacement foldPadding(Rewriter& rewriter, const Node& node);

}  // namespace lamina::detail
