#include "ir/apply.hpp"

#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

const std::shared_ptr<Graph>*& deferringGraph() {
  static thread_local const std::shared_ptr<Graph>* graph = nullptr;
  return graph;
}

bool mayGiveSizes(const Op& op, const TensorType& result) {
  return result.dtype != DType::Float32 && result.shape.product().valueOr(0) <= 2 * Shape::maxRank &&
         !std::holds_alternative<op::Broadcast>(op);
}

}  // namespace

Tensor TensorAccess::traced(std::shared_ptr<Graph> graph, int node) {
  Tensor tensor((*graph)[node].type);
  tensor.graph_ = std::move(graph);
  tensor.node_ = node;
  return tensor;
}

std::shared_ptr<Graph> recorderOf(const Tensors& operands) {
  std::shared_ptr<Graph> graph;
  for (const Tensor& operand : operands) {
    const std::shared_ptr<Graph>& home = TensorAccess::graph(operand);
    if (home && (!graph || home->isNewerThan(*graph))) graph = home;
  }
  return graph;
}

Tensors applyAll(Op op, const Tensors& operands, std::span<const TensorType> types) {
  std::shared_ptr<Graph> graph = recorderOf(operands);
  if (!graph && deferringGraph() != nullptr && !mayGiveSizes(op, types[0])) graph = *deferringGraph();
  if (graph) {
    Node node{.op = std::move(op), .operands = {}, .type = types[0], .laterTypes = {types.begin() + 1, types.end()}};
    for (const Tensor& operand : operands) node.operands.push_back(graph->nodeFor(operand));
    return resultsOf(graph, graph->add(std::move(node)));
  }
  if (!std::ranges::all_of(types, &Shape::isKnown, &TensorType::shape) ||
      !std::ranges::all_of(operands, &Tensor::hasValues)) {
    Tensors bare;
    std::ranges::transform(types, std::back_inserter(bare), TensorAccess::abstract);
    return bare;
  }
  if (std::holds_alternative<op::Reshape>(op)) return {TensorAccess::reshaped(operands[0], types[0].shape)};
  return evaluate(op, operands, types);
}

Tensor addInput(const std::shared_ptr<Graph>& graph, const TensorType& type) {
  return TensorAccess::traced(graph, graph->add({op::Input{}, {}, type}));
}

Tensors resultsOf(const std::shared_ptr<Graph>& graph, NodeId id) {
  Tensors results{TensorAccess::traced(graph, id)};
  for (const TensorType& type : (*graph)[id].laterTypes) {
    results.push_back(TensorAccess::traced(graph, graph->add({op::Result{results.size()}, {id}, type})));
  }
  return results;
}

Tensor beside(const Tensor& other, const Tensor& value) {
  if (other.hasValues()) return value;
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(other);
  return graph ? TensorAccess::traced(graph, graph->nodeFor(value)) : TensorAccess::abstract(value.type());
}

Deferral::Deferral(const Tensor& anchor)
    : graph_(TensorAccess::graph(anchor)), outer_(std::exchange(deferringGraph(), &graph_)) {}
Deferral::~Deferral() { deferringGraph() = outer_; }

TensorTypes typesOf(const Tensors& tensors) {
  TensorTypes types;
  std::ranges::transform(tensors, std::back_inserter(types), &Tensor::type);
  return types;
}

std::shared_ptr<const Graph> traceGraph(const TensorTypes& inputs, const TensorFunction& function) {
  const auto graph = std::make_shared<Graph>();
  Tensors parameters;
  for (const TensorType& type : inputs) parameters.push_back(addInput(graph, type));
  graph->setOutputs(function(parameters));
  return graph;
}

Tensors replay(const Graph& graph, const Tensors& inputs) {
  std::map<NodeId, Tensor> known;
  for (const NodeId input : graph.inputs()) known.emplace(input, inputs.at(known.size()));
  return replay(graph, known, graph.outputs());
}

Tensors replay(const Graph& graph, const std::map<NodeId, Tensor>& known, const std::vector<NodeId>& wanted) {
  std::vector<int> uses(graph.size());
  for (const NodeId id : wanted) ++uses[id];
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (uses[id] == 0 || known.contains(id)) continue;
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }

  std::vector<Tensors> results(graph.size());
  const auto use = [&](NodeId id, std::size_t index) {
    Tensor value = results[id].at(index);
    if (--uses[id] == 0) results[id].clear();  // it may hold values
    return value;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (uses[id] == 0) continue;
    const Node& node = graph[id];
    if (const auto given = known.find(id); given != known.end()) {
      results[id] = {given->second};
    } else if (const Tensor* constant = graph.constant(id)) {
      results[id] = {*constant};
    } else if (const auto* result = node.as<op::Result>()) {
      results[id] = {use(node.operands[0], result->index)};
    } else {
      Tensors operands;
      for (const NodeId operand : node.operands) operands.push_back(use(operand, 0));
      results[id] = applyAll(node.op, operands, node.types());
    }
  }
  Tensors values;
  for (const NodeId id : wanted) values.push_back(use(id, 0));
  return values;
}

}  // namespace lamina::detail
