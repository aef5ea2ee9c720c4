#include "runtime/lowering.hpp"

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "ops/composites.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// Whether the op is a composite that has to be expanded.
bool needsDefinition(const Op& op, const TensorTypes& operands, const Device& device) {
  if (device.supports(op, operands)) return false;
  if (isComposite(op)) return true;
  fail<ValueError>("the device {} cannot run the op {}", toString(device.type()), quote(nameOf(op)));
}

bool onlyNamesMemory(const Node& node) {
  return node.operands.empty() || node.as<op::Result>() != nullptr || node.as<op::Reshape>() != nullptr;
}

/// Which of the nodes that an output needs are to be expanded, or have such nodes inside.
std::vector<bool> findUnsupported(const Graph& graph, const Device& device) {
  const std::vector<int> uses = countUses(graph);
  std::vector<bool> found(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (uses[id] == 0 || onlyNamesMemory(node)) continue;
    const auto check = [&] { return needsDefinition(node.op, graph.typesOf(node.operands), device); };
    found[id] = node.origin ? withContext(*node.origin, check) : check();
    if (const auto* scan = node.as<op::Scan>())
      found[id] = std::ranges::count(findUnsupported(*scan->body, device), true) != 0;
  }
  return found;
}

op::Scan withLoweredBody(op::Scan scan, const Device& device) {
  scan.body = std::make_shared<const Graph>(lower(*scan.body, device));
  return scan;
}

Graph expandNodes(const Graph& graph, const std::vector<bool>& chosen, const Device& device) {
  const auto lowered = std::make_shared<Graph>();
  std::vector<std::vector<NodeId>> renamed(graph.size());  // for an expanded node, each of its results
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    if (const auto* result = node.as<op::Result>(); result != nullptr && renamed[node.operands[0]].size() > 1) {
      renamed[id] = {renamed[node.operands[0]][result->index]};
      continue;
    }
    for (NodeId& operand : node.operands) operand = renamed[operand][0];
    lowered->setOrigin(node.origin);
    if (!chosen[id] || node.as<op::Scan>() != nullptr) {
      if (chosen[id]) node.op = withLoweredBody(*node.as<op::Scan>(), device);
      renamed[id] = {lowered->add(std::move(node))};
      continue;
    }
    Tensors operands;
    for (const NodeId operand : node.operands) operands.push_back(TensorAccess::traced(lowered, operand));
    for (const Tensor& result : expand(node.op, operands)) renamed[id].push_back(lowered->nodeFor(result));
  }
  std::vector<NodeId> outputs = graph.outputs();
  for (NodeId& output : outputs) output = renamed[output][0];
  lowered->setOutputs(std::move(outputs));
  return std::move(*lowered);
}

}  // namespace

Graph lower(Graph graph, const Device& device) {
  // A definition may use other composites.
  for (;;) {
    const std::vector<bool> unsupported = findUnsupported(graph, device);
    if (std::ranges::count(unsupported, true) == 0) return graph;
    graph = expandNodes(graph, unsupported, device);
  }
}

Tensors evaluate(const Op& op, const Tensors& operands, std::span<const TensorType> types) {
  Device& host = hostDevice();
  if (needsDefinition(op, typesOf(operands), host)) return expand(op, operands);
  if (const auto* scan = std::get_if<op::Scan>(&op))
    return host.evaluate(withLoweredBody(*scan, host), operands, types);
  return host.evaluate(op, operands, types);
}

}  // namespace lamina::detail
