#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/layout.hpp>

#include "analysis/cost.hpp"
#include "backends/cpu/passes/passes.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail::cpu {
namespace {

constexpr std::size_t weightsOperand = 1;
constexpr std::size_t biasOperand = 2;

/// Null for an op that has none.
native::Epilogue* epilogueOf(native::Op& op) {
  return std::visit(
      [](auto& kind) -> native::Epilogue* {
        if constexpr (requires { kind.epilogue; }) return &kind.epilogue;
        return nullptr;
      },
      op);
}

/// A constant that broadcasts against `shape`, as a vector that repeats after every `channels` of its elements.
std::optional<Tensor> perChannel(const Tensor* constant, const Shape& shape, Dim channels) {
  if (constant == nullptr) return std::nullopt;
  int rank = constant->rank();
  while (rank > 0 && constant->shape()[-rank] == 1) --rank;
  const Shape period = shape.slice(shape.rank() - rank);
  if (period.elementCount() == 0 || channels.value() % period.elementCount() != 0) return std::nullopt;
  const Tensor varying = ops::reshape(*constant, constant->shape().slice(constant->rank() - rank));
  const Tensor once = ops::reshape(ops::broadcastTo(varying, period), {period.elementCount()});
  return ops::reshape(ops::broadcastTo(once, {channels / period.elementCount(), period.elementCount()}), {channels});
}

/// A product node that is taking over the work of the node after it. Each step says whether it could.
class Fusion {
 public:
  Fusion(Graph& graph, NodeId product, native::Op op) : graph_(graph), node_(graph[product]), op_(std::move(op)) {}

  bool absorb(const Node& next, NodeId other) {
    if (epilogue().activation) return false;
    if (const auto* function = next.as<op::Unary>()) {
      epilogue().activation = *function;
      return true;
    }
    if (epilogue().hasResidual) return false;
    const op::Binary::Kind kind = next.as<op::Binary>()->kind;
    if (kind == op::Binary::Kind::Add && takeBias(other)) return true;
    // A bias that is being trained cannot take in a constant.
    const bool folds = !epilogue().hasBias || graph_.constant(node_.operands[biasOperand]) != nullptr;
    const std::optional<Tensor> channels =
        !folds ? std::nullopt : perChannel(graph_.constant(other), next.type.shape, node_.type.shape.back());
    if (kind == op::Binary::Kind::Multiply) return channels && scaleBy(*channels);
    return kind == op::Binary::Kind::Add && (channels ? addBias(*channels) : addResidual(other, next.type));
  }

  NodeId commit() {
    node_.op = native::wrap(op_, countFlops(graph_, node_));
    return graph_.add(std::move(node_));
  }

 private:
  native::Epilogue& epilogue() { return *epilogueOf(op_); }
  const Tensor& bias() const { return *graph_.constant(node_.operands[biasOperand]); }

  bool scaleBy(const Tensor& factors) {
    // Multiplied into weights of both signs, an infinite factor would give NaN instead of infinity.
    const bool finite = std::ranges::all_of(factors.values(), [](float factor) { return std::isfinite(factor); });
    if (!finite || graph_.constant(node_.operands[weightsOperand]) == nullptr) return false;
    std::optional<Tensor>& scale = epilogue().scale;
    scale = scale ? *scale * factors : factors;
    if (epilogue().hasBias) node_.operands[biasOperand] = graph_.addConstant(bias() * factors);
    return true;
  }

  bool addBias(const Tensor& shift) {
    const NodeId total = graph_.addConstant(epilogue().hasBias ? bias() + shift : shift);
    node_.operands.resize(biasOperand);
    node_.operands.push_back(total);
    epilogue().hasBias = true;
    return true;
  }

  /// One that changes from run to run.
  bool takeBias(NodeId bias) {
    const Shape channels{node_.type.shape.back()};
    if (epilogue().hasBias || graph_.constant(bias) != nullptr || graph_[bias].type.shape != channels) return false;
    node_.operands.push_back(bias);
    epilogue().hasBias = true;
    return true;
  }

  bool addResidual(NodeId residual, const TensorType& sum) {
    if (graph_[residual].type != sum) return false;
    node_.operands.push_back(residual);
    epilogue().hasResidual = true;
    return true;
  }

  Graph& graph_;
  Node node_;
  native::Op op_;
};

}  // namespace

Replacement fuseEpilogue(Rewriter& rewriter, const Node& node) {
  if (node.as<op::Unary>() == nullptr && node.as<op::Binary>() == nullptr) return std::nullopt;
  const NodeId first = node.operands.front();
  const NodeId second = node.operands.back();
  Graph& graph = rewriter.graph;
  for (const auto& [operand, other] : {std::pair(first, second), std::pair(second, first)}) {
    if (graph[operand].type != node.type || !rewriter.isUsedOnce(operand)) continue;
    // A product may have been reshaped since, as an einsum's is.
    const bool isReshaped = graph[operand].as<op::Reshape>() != nullptr;
    const NodeId product = isReshaped ? graph[operand].operands[0] : operand;
    std::optional<native::Op> op = native::of(graph[product].op);
    if (!op || epilogueOf(*op) == nullptr || !rewriter.isUsedOnce(product)) continue;
    Fusion fusion(graph, product, std::move(*op));
    if (!fusion.absorb(node, other)) continue;
    const NodeId fused = fusion.commit();
    return isReshaped ? graph.add({graph[operand].op, {fused}, node.type}) : fused;
  }
  return std::nullopt;
}

}  // namespace lamina::detail::cpu
