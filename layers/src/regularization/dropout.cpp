#include <lamina/core/ops.hpp>
#include <lamina/layers/regularization.hpp>

#include "checks.hpp"
#include "fields.hpp"

namespace lamina {

using namespace detail;

Dropout::Dropout(float rate, const DropoutOptions& options)
    : LayerOf(options.name), rate_(checkFraction(rate, "rate")), options_(options) {}

void Dropout::describe(Fields& fields) {
  fields.required("rate", rate_);
  fields("noise_shape", options_.noiseShape);
  fields("seed", options_.seed);
  checkFraction(rate_, "rate");
}

Tensor Dropout::transform(const Tensor& x, Context& context) const {
  if (!context.training() || rate_ == 0) return x;
  Shape noise = options_.noiseShape.value_or(x.shape());
  for (int axis = -noise.rank(); axis < 0; ++axis) {
    if (!noise[axis].isKnown()) noise[axis] = x.shape()[axis];
  }
  const Tensor kept = ops::greaterEqual(context.randomUniform(noise, options_.seed), rate_);
  return ops::where(ops::broadcastTo(kept, x.shape()), x / (1 - rate_), 0.0F);
}

}  // namespace lamina
