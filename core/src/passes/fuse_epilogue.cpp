#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/layout.hpp>

#include "passes/rewrite.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {
namespace {

constexpr std::size_t weightsOperand = 1;
constexpr std::size_t biasOperand = 2;

/// Null for an op that has none.
template <class OpVariant>
auto* epilogueOf(OpVariant& op) {
  using Pointer = decltype(&std::get<op::MatMul>(op).epilogue);
  return std::visit(
      [](auto& kind) -> Pointer {
        if constexpr (requires { kind.epilogue; }) return &kind.epilogue;
        return nullptr;
      },
      op);
}

/// A constant that varies along the last axis of `shape` at most, as a vector of that axis' size.
std::optional<Tensor> perChannel(const Tensor* constant, const Shape& shape) {
  if (constant == nullptr || constant->shape().slice(0, -1).elementCount() != 1) return std::nullopt;
  return ops::broadcastTo(ops::reshape(*constant, {constant->shape().elementCount()}), {shape.back()});
}

/// A product node that is taking over the work of the node after it. Each step says whether it could.
class Fusion {
 public:
  Fusion(Graph& graph, NodeId product) : graph_(graph), node_(graph[product]) {}

  bool absorb(const Node& next, NodeId other) {
    if (epilogue().activation) return false;
    if (const auto* function = next.as<op::Unary>()) {
      epilogue().activation = *function;
      return true;
    }
    if (epilogue().hasResidual) return false;
    const op::Binary::Kind kind = next.as<op::Binary>()->kind;
    const std::optional<Tensor> channels = perChannel(graph_.constant(other), node_.type.shape);
    if (kind == op::Binary::Kind::Multiply) return channels && scaleBy(*channels);
    return kind == op::Binary::Kind::Add && (channels ? addBias(*channels) : addResidual(other));
  }

  NodeId commit() { return graph_.add(std::move(node_)); }

 private:
  op::Epilogue& epilogue() { return *epilogueOf(node_.op); }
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

  bool addResidual(NodeId residual) {
    if (graph_[residual].type != node_.type) return false;
    node_.operands.push_back(residual);
    epilogue().hasResidual = true;
    return true;
  }

  Graph& graph_;
  Node node_;
};

}  // namespace

Replacement fuseEpilogue(Rewriter& rewriter, const Node& node) {
  if (node.as<op::Unary>() == nullptr && node.as<op::Binary>() == nullptr) return std::nullopt;
  const NodeId first = node.operands.front();
  const NodeId second = node.operands.back();
  for (const auto& [product, other] : {std::pair(first, second), std::pair(second, first)}) {
    const Node& candidate = rewriter.graph[product];
    if (epilogueOf(candidate.op) == nullptr || candidate.type != node.type || !rewriter.isUsedOnce(product)) continue;
    if (Fusion fusion(rewriter.graph, product); fusion.absorb(node, other)) return fusion.commit();
  }
  return std::nullopt;
}

}  // namespace lamina::detail
