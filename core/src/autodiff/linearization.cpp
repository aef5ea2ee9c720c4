#include "autodiff/linearization.hpp"

#include "ir/lists.hpp"
#include "ops/composites.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// The products, and the sums that they are a term of, which take no more room and spare keeping the other terms.
std::vector<bool> findCostly(const Graph& graph) {
  std::vector<bool> isCostly(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto* binary = node.as<op::Binary>();
    if (node.as<op::Reshape>() != nullptr || (binary != nullptr && binary->kind == op::Binary::Kind::Add)) {
      isCostly[id] = std::ranges::any_of(node.operands, [&](NodeId operand) { return isCostly[operand]; });
    } else {
      isCostly[id] = std::visit(
          []<class Kind>(const Kind&) {
            return isAnyOf<Kind, op::MatMul, op::Conv, op::ConvTranspose, op::Scan, op::Result> || Composite<Kind>;
          },
          node.op);
    }
  }
  return isCostly;
}

void assign(std::map<NodeId, Tensor>& known, const std::vector<NodeId>& nodes, const Tensors& values) {
  for (std::size_t index = 0; index < values.size(); ++index) known.emplace(nodes.at(index), values[index]);
}

}  // namespace

Linearization::Linearization(const TensorFunction& function, const TensorTypes& inputs, const std::vector<bool>& wanted,
                             const std::vector<bool>& seeded, Keeping keeping) {
  Tensors parameters;
  Tensors varying;
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    parameters.push_back(addInput(graph_, inputs[index]));
    if (!wanted[index]) continue;
    varying.push_back(parameters.back());
    places.push_back(index);
  }
  const Tensors outputs = function(parameters);
  for (const Tensor& output : outputs) outputs_.push_back(graph_->nodeFor(output));

  const NodeId firstBackward = graph_->size();
  Tensors seededOutputs;
  Tensors cotangents;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!seeded[index]) continue;
    seededOutputs.push_back(outputs[index]);
    cotangents.push_back(addInput(graph_, outputs[index].type()));
  }
  const Gradients gradients = backpropagate(seededOutputs, cotangents, varying);
  for (std::size_t index = 0; index < gradients.size(); ++index) {
    if (!gradients[index]) continue;
    gradients_.push_back(graph_->nodeFor(*gradients[index]));
    gradientsInputs_.push_back(places[index]);
  }
  chooseKept(firstBackward, keeping);
}

void Linearization::chooseKept(NodeId firstBackward, Keeping keeping) {
  const Graph& graph = *graph_;
  const std::vector<bool> isCostly = findCostly(graph);
  isRead_.resize(graph.size());
  for (const NodeId gradient : gradients_) isRead_[gradient] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (!isRead_[id] || node.operands.empty()) continue;
    // The way back may have asked a node of the way forward for more results.
    const bool isForward = (node.as<op::Result>() != nullptr ? node.operands[0] : id) < firstBackward;
    if (isForward && (keeping == Keeping::All || isCostly[id])) {
      kept_.push_back(id);
    } else {
      for (const NodeId operand : node.operands) isRead_[operand] = true;
    }
  }
}

Tensors Linearization::forward(const Tensors& inputs) const {
  std::map<NodeId, Tensor> known;
  assign(known, graph_->inputs(), inputs);
  return replay(*graph_, known, joined(outputs_, kept_));
}

Gradients Linearization::backward(const Tensors& inputs, const Tensors& kept, const Tensors& cotangents) const {
  std::map<NodeId, Tensor> known;
  assign(known, graph_->inputs(), joined(inputs, cotangents));
  assign(known, kept_, kept);
  const Tensors values = replay(*graph_, known, gradients_);
  Gradients gradients(inputs.size());
  for (std::size_t index = 0; index < values.size(); ++index) gradients[gradientsInputs_[index]] = values[index];
  return gradients;
}

Gradients differentiateDefinition(const Op& op, const Backward& node) {
  std::vector<bool> seeded;
  Tensors cotangents;
  for (const std::optional<Tensor>& cotangent : node.cotangents) {
    seeded.push_back(cotangent.has_value());
    if (cotangent) cotangents.push_back(*cotangent);
  }
  const TensorTypes types = typesOf(node.operands);
  const Linearization parts([&](const Tensors& operands) { return expand(op, operands); }, types, node.wanted, seeded,
                            Linearization::Keeping::All);
  const op::Call keeping{traceGraph(types, [&](const Tensors& operands) { return parts.forward(operands); })};
  return parts.backward(node.operands, node.widen(keeping, parts.keptTypes()), cotangents);
}

}  // namespace lamina::detail
