#include "passes/fuse_elementwise.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace lamina::detail {
namespace {

constexpr NodeId noGroup = -1;

/// The node as a step of a formula, in which booleans are the floats 0 and 1.
std::optional<FusedFormula::Function> asStep(const Graph& graph, const Node& node) {
  const auto fits = [&](NodeId id) {
    return graph[id].type.dtype == DType::Float32 || graph[id].type.dtype == DType::Bool;
  };
  if (!std::ranges::all_of(node.operands, fits)) return std::nullopt;
  if (const auto* unary = node.as<op::Unary>()) return *unary;
  if (const auto* compare = node.as<op::Compare>()) return *compare;
  if (const auto* select = node.as<op::Select>()) return *select;
  const auto* binary = node.as<op::Binary>();
  if (binary == nullptr || !binary->isCheap()) return std::nullopt;
  const bool isLogic = binary->kind == op::Binary::Kind::Maximum || binary->kind == op::Binary::Kind::Minimum;
  if (node.type.dtype == DType::Bool && !isLogic) return std::nullopt;
  return *binary;
}

/// For each node, the last node of the formula that it is a step of. A node joins a formula that has all its readers
/// and its own size, so nothing is computed twice.
std::vector<NodeId> findGroups(const Graph& graph) {
  struct Group {
    std::size_t steps = 0;
    std::set<NodeId> operands{};

    Group with(NodeId id, const Node& node) const {
      Group grown{steps + 1, operands};
      grown.operands.erase(id);
      grown.operands.insert(node.operands.begin(), node.operands.end());
      return grown;
    }
    bool fits() const { return steps <= FusedFormula::maxSteps && operands.size() <= FusedFormula::maxOperands; }
  };
  const std::vector<int> uses = countUses(graph);
  std::vector<NodeId> groups(graph.size(), noGroup);
  std::vector<std::optional<NodeId>> readersGroups(graph.size());
  std::map<NodeId, Group> contents;
  for (const NodeId output : graph.outputs()) readersGroups[output] = noGroup;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    const Node& node = graph[id];
    if (asStep(graph, node)) {
      const NodeId readers = readersGroups[id].value_or(noGroup);
      const bool joins =
          readers != noGroup && graph[readers].type.shape == node.type.shape && contents[readers].with(id, node).fits();
      if (joins || node.type.dtype == DType::Float32) {
        Group& group = contents[groups[id] = joins ? readers : id];
        group = group.with(id, node);
      }
    }
    for (const NodeId operand : node.operands) {
      std::optional<NodeId>& readers = readersGroups[operand];
      readers = readers.value_or(groups[id]) == groups[id] ? groups[id] : noGroup;
    }
  }
  return groups;
}

/// Where a formula of `shape` finds a value, which spares the op that would have copied it.
std::pair<NodeId, View> sourceOf(const Graph& graph, NodeId id, const Shape& shape) {
  const Node& node = graph[id];
  const auto through = [&](const auto& op) {
    return std::pair(node.operands[0], viewOf(op, graph[node.operands[0]].type.shape).broadcastTo(shape));
  };
  if (const auto* broadcast = node.as<op::Broadcast>()) return through(*broadcast);
  if (const auto* slice = node.as<op::Slice>(); slice != nullptr && slice->shape == shape) return through(*slice);
  // A formula has no other use for the cast, as it reads booleans as floats.
  const bool widens = node.as<op::Cast>() != nullptr && graph[node.operands[0]].type.dtype == DType::Bool;
  return {widens ? node.operands[0] : id, View::whole(node.type.shape).broadcastTo(shape)};
}

/// `members` are in the graph's order.
Node formulaOf(const Graph& graph, const std::vector<NodeId>& members, FormulaWrapper asNative) {
  const Node& last = graph[members.back()];
  FusedFormula formula;
  std::vector<NodeId> operands;
  std::map<NodeId, int> numbers;
  for (const NodeId member : members) {
    for (const NodeId operand : graph[member].operands) {
      if (std::ranges::binary_search(members, operand)) continue;
      if (!numbers.emplace(operand, operands.size()).second) continue;
      const auto [source, view] = sourceOf(graph, operand, last.type.shape);
      operands.push_back(source);
      formula.views.push_back(view);
    }
  }
  for (const NodeId member : members) {
    FusedFormula::Step step{*asStep(graph, graph[member]), {}};
    for (const NodeId operand : graph[member].operands) step.arguments.push_back(numbers.at(operand));
    numbers.emplace(member, operands.size() + formula.steps.size());
    formula.steps.push_back(std::move(step));
  }
  return {asNative(std::move(formula)), std::move(operands), last.type, last.origin};
}

}  // namespace

Graph fuseElementwise(const Graph& graph, FormulaWrapper asNative) {
  const std::vector<NodeId> groups = findGroups(graph);
  std::map<NodeId, std::vector<NodeId>> members;
  Graph fused;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (groups[id] != noGroup) members[groups[id]].push_back(id);
    fused.add(groups[id] == id ? formulaOf(graph, members.extract(id).mapped(), asNative) : graph[id]);
  }
  fused.setOutputs(graph.outputs());
  return fused;
}

}  // namespace lamina::detail
