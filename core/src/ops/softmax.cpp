#include <lamina/core/ops.hpp>

#include "ops/composites.hpp"
#include "ops/rules.hpp"

namespace lamina {
namespace {

Tensor softmaxAlong(int axis, const detail::op::Softmax& op, const Tensor& x) {
  return ops::moveAxis(detail::applyComposite(op, {ops::moveAxis(detail::toFloat(x), axis, -1)})[0], -1, axis);
}

}  // namespace

Tensors detail::define(const op::Softmax& op, const Tensors& operands) {
  const Tensor& x = operands[0];
  if (x.shape().back() == 0) return {x};
  const Tensor lowered = x - ops::max(x, {-1}, true);
  const Tensor powers = ops::exp(lowered);
  const Tensor total = ops::sum(powers, {-1}, true);
  return {op.logarithm ? lowered - ops::log(total) : powers / total};
}

Tensor ops::softmax(const Tensor& x, int axis) { return softmaxAlong(axis, {}, x); }
Tensor ops::logSoftmax(const Tensor& x, int axis) { return softmaxAlong(axis, {.logarithm = true}, x); }

}  // namespace lamina
