#include "core/backpropagation.hpp"

#include "autodiff/rules.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <stdexcept>

namespace lamina::detail {
namespace {

/// Which nodes vary with the inputs. Integers and booleans never do.
std::vector<bool> findVarying(const Graph& graph, const Tensors& inputs) {
  std::vector<bool> varies(graph.size());
  for (const Tensor& input : inputs) varies[TensorAccess::node(input)] = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.type.dtype != DType::Float32) continue;
    if (std::ranges::any_of(node.operands, [&](NodeId operand) { return varies[operand]; })) varies[id] = true;
  }
  return varies;
}

Gradients applyRule(const Op& op, const Backward& node) {
  return std::visit(
      [&](const auto& kind) -> Gradients {
        if constexpr (requires { differentiate(kind, node); }) {
          return differentiate(kind, node);
        } else {
          throw std::logic_error("an op from floats to floats has no gradient rule");
        }
      },
      op);
}

template <class Kind, class Test>
std::optional<Tensor> operandOf(const Tensor& result, const Test& test) {
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(result);
  if (!graph) return std::nullopt;
  const Node& node = (*graph)[TensorAccess::node(result)];
  if (node.as<Kind>() == nullptr || !test(*node.as<Kind>())) return std::nullopt;
  return TensorAccess::traced(graph, node.operands[0]);
}

}  // namespace

Gradients backpropagate(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs) {
  if (inputs.empty()) return {};
  const std::shared_ptr<Graph> graph = TensorAccess::graph(inputs[0]);
  const std::vector<bool> varies = findVarying(*graph, inputs);
  Gradients totals(varies.size());
  const auto accumulate = [&](NodeId id, const Tensor& part) {
    if (varies[id]) totals[id] = totals[id] ? *totals[id] + part : part;
  };
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (TensorAccess::graph(outputs[index]) == graph) accumulate(TensorAccess::node(outputs[index]), cotangents[index]);
  }

  for (auto id = static_cast<NodeId>(varies.size()) - 1; id >= 0; --id) {
    const Node& node = (*graph)[id];
    if (!totals[id] || node.operands.empty()) continue;
    Backward backward{{}, TensorAccess::traced(graph, id), *totals[id], {}};
    for (const NodeId operand : node.operands) {
      backward.operands.push_back(TensorAccess::traced(graph, operand));
      backward.wanted.push_back(varies[operand]);
    }
    const auto outerOrigin = graph->setOrigin(node.origin);
    const Gradients parts = applyRule(node.op, backward);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      if (parts[index]) accumulate(node.operands[index], *parts[index]);
    }
    graph->setOrigin(outerOrigin);
  }

  Gradients gradients;
  for (const Tensor& input : inputs) gradients.push_back(totals[TensorAccess::node(input)]);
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
