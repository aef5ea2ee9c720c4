#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "ops/rules.hpp"

#include <cmath>
#include <numbers>

namespace lamina::ops {

using namespace detail;
using Function = op::Unary::Kind;

Tensor relu(const Tensor& x) { return clip(x, 0, std::numeric_limits<float>::infinity()); }
Tensor relu6(const Tensor& x) { return clip(x, 0, 6); }
Tensor leakyRelu(const Tensor& x, float negativeSlope) { return applyUnary({Function::LeakyRelu, negativeSlope}, x); }
Tensor elu(const Tensor& x, float alpha) { return applyUnary({Function::Elu, alpha}, x); }
Tensor celu(const Tensor& x, float alpha) { return where(greater(x, 0), x, expm1(minimum(x, 0.0F) / alpha) * alpha); }
Tensor selu(const Tensor& x) { return elu(x, 1.6732632423543772F) * 1.0507009873554805F; }
Tensor silu(const Tensor& x) { return applyUnary({Function::Silu}, x); }
Tensor mish(const Tensor& x) { return applyUnary({Function::Mish}, x); }

Tensor gelu(const Tensor& x, bool approximate) {
  if (!approximate) return applyUnary({Function::Gelu}, x);
  const Tensor real = toFloat(x);
  return real * sigmoid((real + real * square(real) * 0.044715F) * (2 * std::sqrt(2 / std::numbers::pi)));
}

Tensor sigmoid(const Tensor& x) { return applyUnary({Function::Sigmoid}, x); }
Tensor logSigmoid(const Tensor& x) { return -softplus(-x); }
Tensor softplus(const Tensor& x) { return applyUnary({Function::Softplus}, x); }
Tensor softsign(const Tensor& x) { return x / (abs(x) + 1.0F); }
Tensor squareplus(const Tensor& x, float b) { return (x + sqrt(square(toFloat(x)) + b)) * 0.5F; }
Tensor sparsePlus(const Tensor& x) { return where(less(x, 1), square(sparseSigmoid(x)), x); }
Tensor sparseSigmoid(const Tensor& x) { return hardSigmoid(x, 0.5F); }

Tensor hardSigmoid(const Tensor& x, float slope) { return applyUnary({Function::HardSigmoid, slope}, x); }
Tensor hardSilu(const Tensor& x) { return applyUnary({Function::HardSilu}, x); }
Tensor hardTanh(const Tensor& x) { return clip(x, -1, 1); }
Tensor hardShrink(const Tensor& x, float threshold) { return where(greater(abs(x), threshold), x, 0.0F); }
Tensor softShrink(const Tensor& x, float threshold) { return x - clip(x, -threshold, threshold); }
Tensor tanhShrink(const Tensor& x) { return x - tanh(x); }
Tensor threshold(const Tensor& x, float limit, float otherwise) { return where(greater(x, limit), x, otherwise); }

Tensor glu(const Tensor& x, int axis) {
  const Dim size = x.shape()[axis];
  if (size.valueOr(0) % 2 != 0) fail<ShapeError>("glu needs an even size on axis {}, but got {}", axis, x.shape());
  const std::int64_t half = size.valueOr(0) / 2;
  return sliceAxis(x, axis, {.stop = half}) * sigmoid(sliceAxis(x, axis, {.start = half}));
}

Tensor sparsemax(const Tensor& x, int axis) {
  const Tensor rows = moveAxis(toFloat(x), axis, -1);
  const Tensor descending = -sort(-rows);
  const Tensor totals = cumsum(descending);
  const Tensor support = greater(descending, (totals - 1) / cumsum(Tensor::full({rows.shape().back()}, 1)));
  // The published definition sums `descending` here. Keras sums `totals`, and its models were trained with that.
  const Tensor cut = (sum(where(support, totals, 0.0F), {-1}, true) - 1) / sum(support, {-1}, true);
  return moveAxis(relu(rows - cut), -1, axis);
}

}  // namespace lamina::ops
