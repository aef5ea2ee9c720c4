#include "core/outer_products.hpp"

#include "autodiff/rules.hpp"
#include "core/tensor_access.hpp"

namespace lamina::detail {

Tensor OuterProducts::sum() const { return ops::matmul(ops::transpose(inputs, {1, 0}), cotangents); }

std::optional<OuterProducts> outerProductsOf(const Tensor& gradient) {
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(gradient);
  if (!graph || gradient.rank() != 2) return std::nullopt;
  const Node& product = (*graph)[TensorAccess::node(gradient)];
  if (product.as<op::MatMul>() == nullptr) return std::nullopt;
  const Node& left = (*graph)[product.operands[0]];
  const auto* turn = left.as<op::Transpose>();
  if (turn == nullptr || turn->axes != std::vector{1, 0}) return std::nullopt;
  return OuterProducts{TensorAccess::traced(graph, left.operands[0]), TensorAccess::traced(graph, product.operands[1])};
}

}  // namespace lamina::detail
