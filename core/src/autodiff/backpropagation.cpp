#include "core/backpropagation.hpp"

#include "autodiff/rules.hpp"
#include "core/tensor_access.hpp"
#include "ir/lists.hpp"
#include "ops/composites.hpp"

#include <algorithm>
#include <stdexcept>

namespace lamina::detail {
namespace {

/// Which nodes vary with the inputs. Integers and booleans never do.
std::vector<bool> findVarying(const Graph& graph, const Tensors& inputs) {
  std::vector<bool> varies(graph.size());
  for (const Tensor& input : inputs) varies[TensorAccess::node(input)] = true;
  std::vector<bool> isReached(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    isReached[id] = node.as<op::Result>() != nullptr
                        ? isReached[node.operands[0]]
                        : std::ranges::any_of(node.operands, [&](NodeId operand) { return varies[operand]; });
    if (isReached[id] && node.type.dtype == DType::Float32) varies[id] = true;
  }
  return varies;
}

Gradients applyRule(const Op& op, const Backward& node) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) -> Gradients {
        if constexpr (requires { differentiate(kind, node); }) {
          return differentiate(kind, node);
        } else if constexpr (Composite<Kind>) {
          return differentiateDefinition(op, node);
        } else {
          throw std::logic_error("an op from floats to floats has no gradient rule");
        }
      },
      op);
}

/// The cotangents that have reached each node so far.
class Cotangents {
 public:
  Cotangents(const Graph& graph, std::vector<bool> varies)
      : graph_(&graph), varies_(std::move(varies)), totals_(varies_.size()) {}

  bool varies(NodeId id) const { return varies_[id]; }

  void add(NodeId id, const Tensor& part) {
    if (!varies_[id]) return;
    const auto* later = (*graph_)[id].as<op::Result>();
    const NodeId source = later != nullptr ? (*graph_)[id].operands[0] : id;
    totals_[source].resize(1 + (*graph_)[source].laterTypes.size());
    std::optional<Tensor>& total = totals_[source][later != nullptr ? later->index : 0];
    total = total ? *total + part : part;
  }

  /// For each of its results, or empty if none has one.
  const Gradients& of(NodeId id) const { return totals_[id]; }

 private:
  const Graph* graph_;
  std::vector<bool> varies_;
  std::vector<Gradients> totals_;
};

template <class Kind, class Test>
std::optional<Tensor> operandOf(const Tensor& result, const Test& test) {
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(result);
  if (!graph) return std::nullopt;
  const Node& node = (*graph)[TensorAccess::node(result)];
  if (node.as<Kind>() == nullptr || !test(*node.as<Kind>())) return std::nullopt;
  return TensorAccess::traced(graph, node.operands[0]);
}

}  // namespace

Tensors Backward::widen(Op op, const TensorTypes& moreTypes) const {
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(result());
  graph->widen(TensorAccess::node(result()), std::move(op), moreTypes);
  return splitAt(resultsOf(graph, TensorAccess::node(result())), results.size()).second;
}

Gradients backpropagate(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs) {
  if (inputs.empty()) return {};
  const std::shared_ptr<Graph> graph = TensorAccess::graph(inputs[0]);
  const NodeId lastForward = graph->size() - 1;
  Cotangents totals(*graph, findVarying(*graph, inputs));
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (TensorAccess::graph(outputs[index]) == graph) totals.add(TensorAccess::node(outputs[index]), cotangents[index]);
  }

  for (NodeId id = lastForward; id >= 0; --id) {
    if (totals.of(id).empty() || (*graph)[id].operands.empty()) continue;
    const Node node = (*graph)[id];  // a copy, since its rule may widen it
    const auto outerOrigin = graph->setOrigin(node.origin);
    Backward backward{{}, resultsOf(graph, id), totals.of(id), {}};
    for (const NodeId operand : node.operands) {
      backward.operands.push_back(TensorAccess::traced(graph, operand));
      backward.wanted.push_back(totals.varies(operand));
    }
    const Gradients parts = applyRule(node.op, backward);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      if (parts[index]) totals.add(node.operands[index], *parts[index]);
    }
    graph->setOrigin(outerOrigin);
  }

  Gradients gradients;
  for (const Tensor& input : inputs) {
    const Gradients& total = totals.of(TensorAccess::node(input));
    gradients.push_back(total.empty() ? std::nullopt : total[0]);
  }
  return gradients;
}

std::optional<Tensor> logitsOfSoftmax(const Tensor& probabilities) {
  return operandOf<op::Softmax>(probabilities, [](const op::Softmax& softmax) { return !softmax.logarithm; });
}

std::optional<Tensor> logitsOfSigmoid(const Tensor& probabilities) {
  return operandOf<op::Unary>(probabilities,
                              [](const op::Unary& function) { return function.kind == op::Unary::Kind::Sigmoid; });
}

}  // namespace lamina::detail
