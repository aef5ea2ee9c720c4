#include "core/normalization.hpp"

#include <lamina/core/ops.hpp>

#include "ops/composites.hpp"
#include "ops/rules.hpp"

namespace lamina::detail {

Tensors define(const op::Normalization& op, const Tensors& operands) {
  const Tensor& x = operands[0];
  const auto scaled = [&](const Tensor& y) { return op.hasScale ? y * operands[1] : y; };
  const auto shifted = [&](const Tensor& y) { return op.hasShift ? y + operands.back() : y; };

  const Tensor mean = op.isCentred ? ops::mean(x, op.axes, true) : Tensor::zeros({});
  // Each use has a subtraction of its own, which costs less than keeping the result of one.
  const auto centred = [&] { return op.isCentred ? x - mean : x; };
  const Tensor variance = ops::mean(ops::square(centred()), op.axes, true);
  const Tensor factor = ops::rsqrt(variance + op.epsilon);

  // Where the weights are no more than the moments, as over a batch, they are combined before they meet x.
  if (op.hasScale && op.isCentred && broadcastShapes(operands[1].shape(), mean.shape()) == mean.shape()) {
    const Tensor slope = scaled(factor);
    return {x * slope + shifted(-mean * slope), mean, variance};
  }
  return {shifted(scaled(centred() * factor)), mean, variance};
}

Normalized normalize(const Tensor& x, const Normalizing& options) {
  Tensors operands{toFloat(x)};
  if (options.scale) operands.push_back(toFloat(*options.scale));
  if (options.shift) operands.push_back(toFloat(*options.shift));
  const Tensors results = applyComposite(op::Normalization{options.axes, options.epsilon, options.isCentred,
                                                           options.scale.has_value(), options.shift.has_value()},
                                         operands);
  return {results[0], results[1], results[2]};
}

}  // namespace lamina::detail
