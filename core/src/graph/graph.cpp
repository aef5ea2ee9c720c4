#include "graph/graph.hpp"

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/program.hpp"
#include "core/tensor_access.hpp"
#include "cpu/kernel.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

NodeId nodeIn(Graph& graph, const Tensor& tensor) {
  if (tensor.hasValues()) return graph.addConstant(tensor);
  if (TensorAccess::graph(tensor).get() != &graph) {
    throw ValueError("a traced tensor was used outside the call to `forward` that made it");
  }
  return TensorAccess::node(tensor);
}

}  // namespace

NodeId Graph::add(Node node) {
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

Tensor apply(Op op, const Tensors& operands, const TensorType& type) {
  const auto traced = std::ranges::find_if(operands, [](const Tensor& x) { return TensorAccess::graph(x) != nullptr; });
  if (traced != operands.end()) {
    const std::shared_ptr<Graph>& graph = TensorAccess::graph(*traced);
    Node node{std::move(op), {}, type};
    for (const Tensor& operand : operands) node.operands.push_back(nodeIn(*graph, operand));
    return TensorAccess::traced(graph, graph->add(std::move(node)));
  }
  if (!type.shape.isKnown() || !std::ranges::all_of(operands, &Tensor::hasValues)) return TensorAccess::abstract(type);
  if (std::holds_alternative<op::Reshape>(op)) return TensorAccess::reshaped(operands[0], type.shape);
  return cpu::evaluate(op, operands, type);
}

Trace::Trace() : graph_(std::make_shared<Graph>()) {}

Tensor Trace::input(const TensorType& type) {
  checkMemoryBudget(byteCount(type), "an input");
  return TensorAccess::traced(graph_, graph_->add({op::Input{}, {}, type}));
}

Tensor Trace::constant(const Tensor& value) { return TensorAccess::traced(graph_, graph_->addConstant(value)); }

Graph Trace::finish(const Tensors& outputs) {
  std::vector<NodeId> nodes;
  for (const Tensor& output : outputs) nodes.push_back(nodeIn(*graph_, output));
  graph_->setOutputs(std::move(nodes));
  return std::exchange(*graph_, {});
}

}  // namespace lamina::detail
