#include "autodiff/rules.hpp"
#include "ops/rules.hpp"

#include <numeric>

namespace lamina::detail {

using namespace ops;

namespace {

/// For each element, the product of the others, without dividing by a zero.
Tensor productOfOthers(const Tensor& x, const std::vector<int>& axes) {
  const Tensor isZero = equal(x, 0);
  const Tensor factors = where(isZero, 1, x);
  const Tensor otherZeros = sum(isZero, axes, true) - isZero;
  return where(equal(otherZeros, 0), prod(factors, axes, true) / factors, 0);
}

}  // namespace

Gradients differentiate(const op::Reduce& op, const Backward& node) {
  using enum op::Reduce::Kind;
  const Tensor& x = node.operands[0];
  const Tensor& g = node.cotangent();
  std::vector<int> axes(op.last - op.first);
  std::iota(axes.begin(), axes.end(), op.first);
  switch (op.kind) {
    case Sum: return {broadcastTo(g, x.shape())};
    case Mean: return {broadcastTo(g / x.shape().slice(op.first, op.last).elementCount(), x.shape())};
    case Product: return {g * productOfOthers(x, axes)};
    case Max:
    case Min: break;
  }
  const Tensor winners = toFloat(equal(x, node.result()));  // ties share the gradient
  return {winners * (g / sum(winners, axes, true))};
}

Gradients differentiate(const op::Softmax& op, const Backward& node) {
  const Tensor& y = node.result();
  const Tensor& g = node.cotangent();
  return {op.logarithm ? g - exp(y) * sum(g, {-1}, true) : y * (g - sum(g * y, {-1}, true))};
}

Gradients differentiate(const op::CumSum&, const Backward& node) {
  return {flip(cumsum(flip(node.cotangent(), -1)), -1)};
}

// The order of an order is its inverse: each element's place.
Gradients differentiate(const op::Sort&, const Backward& node) {
  return {takeAlongAxis(node.cotangent(), argsort(argsort(node.operands[0])))};
}

}  // namespace lamina::detail
