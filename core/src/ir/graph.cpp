#include "core/graph.hpp"

#include "core/fail.hpp"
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

TensorTypes Node::types() const {
  TensorTypes all{type};
  all.insert(all.end(), laterTypes.begin(), laterTypes.end());
  return all;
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
  if (node.as<op::Input>() != nullptr) inputs_.push_back(size());
  nodes_.push_back(std::move(node));
  return size() - 1;
}

NodeId Graph::addConstant(const Tensor& value) {
  return add({op::Constant{TensorAccess::owned(value)}, {}, value.type()});
}

void Graph::widen(NodeId id, Op op, const TensorTypes& moreTypes) {
  Node& node = nodes_.at(id);
  node.op = std::move(op);
  node.laterTypes.insert(node.laterTypes.end(), moreTypes.begin(), moreTypes.end());
}

TensorTypes Graph::typesOf(const std::vector<NodeId>& nodes) const {
  TensorTypes types;
  for (const NodeId id : nodes) types.push_back((*this)[id].type);
  return types;
}

const Tensor* Graph::constant(NodeId id) const {
  const auto* constant = (*this)[id].as<op::Constant>();
  return constant != nullptr ? &constant->value : nullptr;
}

Graph graphOf(const Op& op, std::span<const TensorType> operands, std::span<const TensorType> results) {
  Graph graph;
  for (const TensorType& type : operands) graph.add({op::Input{}, {}, type});
  std::vector outputs{graph.add({op, graph.inputs(), results[0], nullptr, {results.begin() + 1, results.end()}})};
  for (std::size_t later = 1; later < results.size(); ++later) {
    outputs.push_back(graph.add({op::Result{later}, {outputs[0]}, results[later]}));
  }
  graph.setOutputs(std::move(outputs));
  return graph;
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

}  // namespace lamina::detail
