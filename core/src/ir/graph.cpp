#include "ir/graph.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/program.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <atomic>

namespace lamina::detail {
namespace {

std::uint64_t nextSerial() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

}  // namespace

Tensor TensorAccess::traced(std::shared_ptr<Graph> graph, int node) {
  Tensor tensor((*graph)[node].type);
  tensor.graph_ = std::move(graph);
  tensor.node_ = node;
  return tensor;
}

Graph::Graph(Role role) : role_(role), serial_(nextSerial()) {}

NodeId Graph::nodeFor(const Tensor& tensor) {
  if (tensor.hasValues()) return addConstant(tensor);
  const Graph* home = TensorAccess::graph(tensor).get();
  if (home == this) return TensorAccess::node(tensor);
  if (home == nullptr ? role_ == Role::Whole : role_ != Role::Inner || !isNewerThan(*home)) {
    throw ValueError("a traced tensor was used outside the call to `forward` that made it");
  }
  if (role_ == Role::Inner) captures_.push_back(tensor);
  return add({op::Input{}, {}, tensor.type()});
}

void Graph::setOutputs(const Tensors& outputs) {
  outputs_.clear();
  for (const Tensor& output : outputs) outputs_.push_back(nodeFor(output));
}

NodeId Graph::add(Node node) {
  if (!node.origin) node.origin = origin_;
  nodes_.push_back(std::move(node));
  return size() - 1;
}

NodeId Graph::addConstant(const Tensor& value) {
  return add({op::Constant{TensorAccess::owned(value)}, {}, value.type()});
}

const Tensor* Graph::constant(NodeId id) const {
  const auto* constant = (*this)[id].as<op::Constant>();
  return constant != nullptr ? &constant->value : nullptr;
}

std::vector<int> countUses(const Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const NodeId output : graph.outputs()) ++uses[output];
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }
  return uses;
}

Tensor apply(Op op, const Tensors& operands, const TensorType& type) {
  // The innermost graph records it, so what does not depend on a loop's steps is computed outside the loop.
  std::shared_ptr<Graph> graph;
  for (const Tensor& operand : operands) {
    const std::shared_ptr<Graph>& home = TensorAccess::graph(operand);
    if (home && (!graph || home->isNewerThan(*graph))) graph = home;
  }
  if (graph) {
    Node node{std::move(op), {}, type};
    for (const Tensor& operand : operands) node.operands.push_back(graph->nodeFor(operand));
    return TensorAccess::traced(graph, graph->add(std::move(node)));
  }
  if (!type.shape.isKnown() || !std::ranges::all_of(operands, &Tensor::hasValues)) return TensorAccess::abstract(type);
  if (std::holds_alternative<op::Reshape>(op)) return TensorAccess::reshaped(operands[0], type.shape);
  return evaluate(op, operands, type);
}

Trace::Trace() : graph_(std::make_shared<Graph>()) {}

Tensor Trace::input(const TensorType& type) {
  checkMemoryBudget(byteCount(type), "an input");
  ++inputCount_;
  return TensorAccess::traced(graph_, graph_->add({op::Input{}, {}, type}));
}

Tensor Trace::constant(const Tensor& value) { return TensorAccess::traced(graph_, graph_->addConstant(value)); }

Graph Trace::finish(const Tensors& outputs) {
  graph_->setOutputs(outputs);
  return std::exchange(*graph_, Graph());
}

Trace::Origin Trace::setOrigin(Origin origin) { return graph_->setOrigin(std::move(origin)); }

}  // namespace lamina::detail
