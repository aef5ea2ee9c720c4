#include "import/tensorflow/function.hpp"

#include <utility>

namespace lamina::detail::tf {
namespace {

Edges assignmentsIn(const Function& function) {
  Edges all;
  for (int node = 0; node < std::ssize(function.nodes); ++node) {
    if (function.nodes[node].assigns()) all.push_back({node});
  }
  return all;
}

/// The outputs of one node that are among the `edges`.
std::set<int> outputsAmong(const std::set<Edge>& edges, int node) {
  std::set<int> outputs;
  for (auto edge = edges.lower_bound({node}); edge != edges.end() && edge->node == node; ++edge)
    outputs.insert(edge->output);
  return outputs;
}

/// A loop's variables that the `needed` ones, or its condition, depend on at any step.
void addLoopDependencies(const Function& condition, const Function& step, std::set<int>& needed) {
  needed.merge(outputsAmong(condition.edgesBehind(condition.results), 0));
  std::set<int> entered;
  Edges pending = assignmentsIn(step);
  for (const int variable : std::exchange(needed, {})) pending.push_back({0, variable});
  while (!pending.empty()) {
    const Edge edge = pending.back();
    pending.pop_back();
    if (edge.node == 0 && needed.insert(edge.output).second && edge.output < std::ssize(step.results)) {
      pending.push_back(step.results[edge.output]);
    } else if (edge.node > 0 && entered.insert(edge.node).second) {
      std::ranges::copy(step.nodes[edge.node].inputs, std::back_inserter(pending));
    }
  }
}

void keepOnly(Edges& edges, const std::set<int>& places) {
  for (int place = 0; place < std::ssize(edges); ++place) {
    if (!places.contains(place)) edges[place] = {};
  }
}

Function keepingEffects(Function function, const Edges& effects);

/// Cuts a branch or a loop down to those of its `outputs`.
void narrow(Node& node, std::set<int> outputs) {
  if (node.op == "While" && node.bodies.size() == 2) {
    addLoopDependencies(node.bodies[0], node.bodies[1], outputs);
    keepOnly(node.inputs, outputs);
    keepOnly(node.bodies[1].results, outputs);
  } else {
    for (Function& branch : node.bodies) keepOnly(branch.results, outputs);
  }
  for (Function& body : node.bodies) {
    const Edges effects = assignmentsIn(body);
    body = keepingEffects(std::move(body), effects);
  }
}

Function keepingEffects(Function function, const Edges& effects) {
  std::set<Edge> needed(function.results.begin(), function.results.end());
  needed.insert(effects.begin(), effects.end());
  for (int index = static_cast<int>(function.nodes.size()) - 1; index > 0; --index) {
    const std::set<int> outputs = outputsAmong(needed, index);
    if (outputs.empty()) continue;
    narrow(function.nodes[index], outputs);
    needed.insert(function.nodes[index].inputs.begin(), function.nodes[index].inputs.end());
  }
  Function kept;
  std::vector<int> places(function.nodes.size());
  const auto renumbered = [&](Edges edges) {
    for (Edge& edge : edges) edge.node = edge.isNone() ? -1 : places[edge.node];
    return edges;
  };
  for (int index = 1; index < std::ssize(function.nodes); ++index) {
    if (outputsAmong(needed, index).empty()) continue;
    Node& node = function.nodes[index];
    node.inputs = renumbered(node.inputs);
    places[index] = kept.add(std::move(node)).node;
  }
  kept.results = renumbered(function.results);
  return kept;
}

}  // namespace

// An assignment matters only if a result reads its variable, in this run or the next.
Function pruned(Function function) {
  const std::set<Edge> read = function.edgesBehind(function.results);
  Edges effects = assignmentsIn(function);
  std::erase_if(effects, [&](Edge effect) {
    const Node& node = function.sourceOf(effect);
    return node.bodies.empty() && (node.inputs.empty() || !read.contains(node.inputs[0]));
  });
  return keepingEffects(std::move(function), effects);
}

}  // namespace lamina::detail::tf
