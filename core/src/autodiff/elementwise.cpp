// Where a function has a corner, the gradient is the one that TensorFlow gives.
#include "autodiff/rules.hpp"
#include "core/tensor_access.hpp"

#include <cmath>
#include <numbers>

namespace lamina::detail {

using namespace ops;

namespace {

Tensor isBetween(const Tensor& x, float low, float high) {
  return std::isinf(high) ? greater(x, low) : logicalAnd(greater(x, low), less(x, high));
}

/// A max pool's gradient only reaches elements that equal its result. So where one reads y, it is the pool's own
/// cotangent, which is smaller, that is let through or not.
Tensor throughClip(const op::Unary& clip, const Tensor& y, const Tensor& cotangent) {
  const std::shared_ptr<Graph>& graph = TensorAccess::graph(y);
  const Node* source = TensorAccess::graph(cotangent) == graph ? &(*graph)[TensorAccess::node(cotangent)] : nullptr;
  if (source == nullptr || source->as<op::MaxPoolGradient>() == nullptr ||
      source->operands[0] != TensorAccess::node(y)) {
    return where(isBetween(y, clip.alpha, clip.beta), cotangent, 0);
  }
  const Tensor maxima = TensorAccess::traced(graph, source->operands[1]);
  const Tensor passed = throughClip(clip, maxima, TensorAccess::traced(graph, source->operands[2]));
  return apply(source->op, {y, maxima, passed}, y.type());
}

Tensor mishSlope(const Tensor& x) {
  const Tensor gate = tanh(softplus(x));
  return gate + x * sigmoid(x) * (1 - square(gate));
}

Tensor normalDensity(const Tensor& x) {
  return exp(square(x) * -0.5F) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

}  // namespace

Tensor sumTo(const Tensor& x, const Shape& shape) {
  const int added = x.rank() - shape.rank();
  std::vector<int> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] != 1 && (axis < added || shape[axis - added] == 1)) axes.push_back(axis);
  }
  return reshape(axes.empty() ? x : sum(x, axes), shape);
}

// The rules read the result rather than the operand where they can, so that an activation can still fuse into the
// product before it.
Gradients differentiate(const op::Unary& op, const Backward& node) {
  using enum op::Unary::Kind;
  const Tensor& x = node.operands[0];
  const Tensor& y = node.result();
  const Tensor& g = node.cotangent();
  switch (op.kind) {
    case Abs: return {g * sign(x)};
    case Sqrt: return {g * 0.5F / y};
    case Exp: return {g * y};
    case Log: return {g / x};
    case Log1p: return {g / (x + 1)};
    case Expm1: return {g * exp(x)};
    case Sin: return {g * cos(x)};
    case Cos: return {-g * sin(x)};
    case Erf: return {g * exp(-square(x)) * (2 * std::numbers::inv_sqrtpi)};
    case Tanh: return {g * (1 - square(y))};
    case Sigmoid: return {g * y * (1 - y)};
    case Softplus: return {g * sigmoid(x)};
    case Silu: return {g * (y + sigmoid(x) * (1 - y))};
    case Mish: return {g * mishSlope(x)};
    case Gelu: return {g * ((erf(x / std::numbers::sqrt2) + 1) * 0.5F + x * normalDensity(x))};
    case HardSilu: return {g * (hardSigmoid(x) + where(isBetween(x, -3, 3), x / 6, 0))};
    case HardSigmoid: return {where(isBetween(y, 0, 1), g * op.alpha, 0)};
    case LeakyRelu: return {where(greater(x, 0), g, g * op.alpha)};
    case Elu: return {where(greater(x, 0), g, g * (y + op.alpha))};
    case Clip: return {throughClip(op, y, g)};
    case Floor:
    case Round: break;
  }
  return {};
}

Gradients differentiate(const op::Binary& op, const Backward& node) {
  using enum op::Binary::Kind;
  const Tensor& a = node.operands[0];
  const Tensor& b = node.operands[1];
  const Tensor& y = node.result();
  const Tensor& g = node.cotangent();
  const auto pair = [&](const Tensor& left, const Tensor& right) {
    return Gradients{sumTo(left, a.shape()), sumTo(right, b.shape())};
  };
  const auto either = [&](const Tensor& isLeft) { return pair(where(isLeft, g, 0), where(isLeft, 0, g)); };
  switch (op.kind) {
    case Add: return pair(g, g);
    case Subtract: return {sumTo(g, a.shape()), -sumTo(g, b.shape())};
    case Multiply: return pair(g * b, g * a);
    case Divide: return {sumTo(g / b, a.shape()), -sumTo(g * y, b.shape()) / b};
    case Maximum: return either(greaterEqual(a, b));
    case Minimum: return either(lessEqual(a, b));
    case Mod: return pair(g, -g * floorDivide(a, b));
    case Power: return pair(g * b * power(a, where(equal(b, 0), 1, b - 1)), g * y * log(where(greater(a, 0), a, 1)));
    case Atan2: {
      const Tensor scaled = g / (square(a) + square(b));
      return pair(scaled * b, -scaled * a);
    }
    case FloorDivide: break;
  }
  return {};
}

Gradients differentiate(const op::Select&, const Backward& node) {
  const Tensor& condition = node.operands[0];
  return {std::nullopt, sumTo(where(condition, node.cotangent(), 0), node.operands[1].shape()),
          sumTo(where(condition, 0, node.cotangent()), node.operands[2].shape())};
}

}  // namespace lamina::detail
