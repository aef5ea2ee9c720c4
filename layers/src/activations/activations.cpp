#include <lamina/core/ops.hpp>
#include <lamina/layers/activations.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "engine/weight_options.hpp"
#include "layers/mask_quirks.hpp"

#include <limits>

namespace lamina {

using namespace detail;

namespace {

ReLUOptions validated(const ReLUOptions& options) {
  if (!(options.maxValue.value_or(0) >= 0)) {
    fail<ValueError>("max_value cannot be negative, but got {}", options.maxValue.value_or(0));
  }
  return options;
}

}  // namespace

void Activation::describe(Fields& fields) { fields.required("activation", function_); }

ReLU::ReLU(const ReLUOptions& options) : LayerOf(options.name), options_(validated(options)) {}

void ReLU::describe(Fields& fields) {
  fields("max_value", options_.maxValue);
  fields("negative_slope", options_.negativeSlope);
  fields("threshold", options_.threshold);
  validated(options_);
}

Tensor ReLU::transform(const Tensor& x, Context& /*context*/) const {
  const float slope = options_.negativeSlope;
  const float threshold = options_.threshold;
  if (slope != 0 && threshold == 0 && !options_.maxValue) return ops::leakyRelu(x, slope);
  Tensor y = threshold == 0 ? x : ops::threshold(x, threshold, 0);
  if (threshold == 0 || options_.maxValue) {
    y = ops::clip(y, 0, options_.maxValue.value_or(std::numeric_limits<float>::infinity()));
  }
  return slope == 0 ? y : y - ops::relu(threshold - x) * slope;
}

void LeakyReLU::describe(Fields& fields) { fields("negative_slope", slope_); }

Tensor LeakyReLU::transform(const Tensor& x, Context& /*context*/) const { return ops::leakyRelu(x, slope_); }

void PReLU::describe(Fields& fields) {
  fields.weight("alpha", options_.alphaInitializer, options_.alphaRegularizer, options_.alphaConstraint);
  fields("shared_axes", options_.sharedAxes);
}

Shape PReLU::slopeShape(const Shape& input) const {
  Shape shape = input.slice(1);
  for (const int axis : options_.sharedAxes.values()) {
    if (axis < 1 || axis >= input.rank()) {
      fail<ShapeError>("the shared axis {} is not an axis after the batch in {}", axis, input);
    }
    shape[axis - 1] = 1;
  }
  return shape;
}

void PReLU::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("alpha", slopeShape(input),
                    learned(options_.alphaInitializer, options_.alphaRegularizer, options_.alphaConstraint));
}

Tensor PReLU::transform(const Tensor& x, Context& context) const {
  const Tensor alpha = context.weight("alpha");
  checkBuiltFor(x.shape(), slopeShape(x.shape()), alpha.shape());
  return ops::relu(x) + ops::minimum(x, 0.0F) * alpha;
}

void ELU::describe(Fields& fields) { fields("alpha", alpha_); }

Tensor ELU::transform(const Tensor& x, Context& /*context*/) const { return ops::elu(x, alpha_); }

void ThresholdedReLU::describe(Fields& fields) { fields("theta", theta_); }

Tensor ThresholdedReLU::transform(const Tensor& x, Context& /*context*/) const { return ops::threshold(x, theta_, 0); }

void Softmax::describe(Fields& fields) { fields.numberOrList("axis", axes_); }

Tensor Softmax::transform(const Tensor& x, Context& context) const {
  const std::vector<int>& axes = axes_.values();
  if (axes.empty()) throw ValueError("axis cannot be empty");
  return maskedSoftmax(x, axes, context.mask(), MaskRules(hasOldMaskRules()).softmaxZeroesMasked());
}

}  // namespace lamina
