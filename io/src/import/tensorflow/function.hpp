#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

namespace lamina::detail::tf {

/// One output of a node. Those of node 0 are the function's arguments. By default it is none, and nothing may read it.
struct Edge {
  int node = -1;
  int output = 0;

  static Edge argument(std::size_t index) { return {0, static_cast<int>(index)}; }
  bool isNone() const { return node < 0; }
  friend auto operator<=>(const Edge&, const Edge&) = default;
};
using Edges = std::vector<Edge>;

struct Node;

/// A graph of TensorFlow's ops that calls no other. Its nodes run in their order.
struct Function {
  /// With nothing but its arguments.
  Function();
  /// Throws FormatError unless each node reads only those before it.
  static Function fromConfig(const Config& config);
  Config toConfig() const;

  Edge add(Node node);
  /// That of the arguments for none.
  const Node& sourceOf(Edge edge) const;

  /// What the `wanted` edges are computed from, with themselves, but nothing that is only behind the `given` nodes.
  std::set<Edge> edgesBehind(const Edges& wanted, const std::set<int>& given = {}) const;
  /// Also those inside its branches and loops.
  void forEachNode(const std::function<void(const Node&)>& visit) const;

  std::vector<Node> nodes;
  Edges results;
};

struct Node {
  std::string op;
  std::string name{};
  Edges inputs{};
  Config attributes{};
  std::optional<Tensor> value{};   ///< Of a Const
  std::vector<Function> bodies{};  ///< The two branches of an If, or the condition and the step of a While

  /// Whether it, or a node inside it, changes a variable.
  bool assigns() const;
  bool isRandom() const;
};

/// Without what no result depends on, such as checks, metrics and the values that a loop keeps for its gradient.
Function pruned(Function function);

}  // namespace lamina::detail::tf
