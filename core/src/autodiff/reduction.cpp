#include "autodiff/rules.hpp"
#include "ops/rules.hpp"

#include <algorithm>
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

// Each use of x has a subtraction of its own, which costs less than keeping the result of one.
Gradients differentiate(const op::Normalization& op, const Backward& node) {
  if (node.cotangents[1] || node.cotangents[2]) return differentiateDefinition(op, node);
  const Tensor& x = node.operands[0];
  const Tensor& g = node.cotangent();
  const Shape& moments = node.results[2].shape();
  if (g.shape() != x.shape() || x.shape().product() == 0) return differentiateDefinition(op, node);
  const auto centred = [&] { return op.isCentred ? x - node.results[1] : x; };
  const Tensor factor = rsqrt(node.results[2] + op.epsilon);
  const std::int64_t count = (x.shape().product() / moments.product()).value();

  // Where the weights are no more than the moments, as over a batch, two sums serve all three gradients.
  const auto isSmall = [&](const Tensor& weight) { return broadcastShapes(weight.shape(), moments) == moments; };
  const bool areSmall = std::all_of(node.operands.begin() + 1, node.operands.end(), isSmall);
  const auto scaled = [&] { return op.hasScale && !areSmall ? g * node.operands[1] : g; };
  const Tensor total = sum(scaled(), op.axes, true);
  const Tensor covariance = sum(scaled() * centred(), op.axes, true) * factor;
  const Tensor rest = scaled() - centred() * (covariance * factor / count);
  const Tensor slope = op.hasScale && areSmall ? factor * node.operands[1] : factor;

  Gradients gradients{(op.isCentred ? rest - total / count : rest) * slope};
  if (op.hasScale)
    gradients.emplace_back(sumTo(areSmall ? covariance : g * centred() * factor, node.operands[1].shape()));
  if (op.hasShift) gradients.emplace_back(sumTo(areSmall ? total : g, node.operands.back().shape()));
  return gradients;
}

Gradients differentiate(const op::CumSum&, const Backward& node) {
  return {flip(cumsum(flip(node.cotangent(), -1)), -1)};
}

// The order of an order is its inverse: each element's place.
Gradients differentiate(const op::Sort&, const Backward& node) {
  return {takeAlongAxis(node.cotangent(), argsort(argsort(node.operands[0])))};
}

}  // namespace lamina::detail
