// The layers that normalize each sample by its own statistics.
#include <lamina/core/ops.hpp>
#include <lamina/layers/normalization.hpp>

#include "core/normalization.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "engine/weight_options.hpp"

namespace lamina {

using namespace detail;

namespace {

const std::vector<int>& nonEmpty(const Sizes& axes) {
  if (axes.empty()) throw ValueError("axis cannot be empty");
  return axes.values();
}

template <class Options>
void describeAffine(Fields& fields, Options& options) {
  fields("epsilon", options.epsilon);
  fields("center", options.center);
  fields("scale", options.scale);
  fields.weight("beta", options.betaInitializer, options.betaRegularizer, options.betaConstraint);
  fields.weight("gamma", options.gammaInitializer, options.gammaRegularizer, options.gammaConstraint);
}

template <class Options>
void addAffine(const Options& options, const Shape& shape, bool scale, bool center, Builder& builder) {
  if (scale) {
    builder.addWeight("gamma", shape,
                      learned(options.gammaInitializer, options.gammaRegularizer, options.gammaConstraint));
  }
  if (center) {
    builder.addWeight("beta", shape, learned(options.betaInitializer, options.betaRegularizer, options.betaConstraint));
  }
}

/// A weight with a value for each position on some axes of x, shaped to broadcast against it.
Tensor along(const Tensor& x, const std::vector<int>& axes, const Tensor& weight) {
  checkBuiltFor(x.shape(), sizesOn(x.shape(), axes), weight.shape());
  return ops::reshape(weight, keepingOnly(x.shape(), axes));
}

}  // namespace

void LayerNormalization::describe(Fields& fields) {
  fields.numberOrList("axis", options_.axis);
  describeAffine(fields, options_);
  fields("rms_scaling", options_.rmsScaling);
}

void LayerNormalization::addWeights(const Shape& input, Builder& builder) const {
  addAffine(options_, sizesOn(input, nonEmpty(options_.axis)), options_.scale || options_.rmsScaling,
            options_.center && !options_.rmsScaling, builder);
}

Tensor LayerNormalization::transform(const Tensor& x, Context& context) const {
  const std::vector<int>& axes = options_.axis.values();
  const auto weight = [&](std::string_view name) { return along(x, axes, context.weight(name)); };
  if (options_.rmsScaling) return x * ops::rsqrt(momentsOf(x, axes).variance + options_.epsilon) * weight("gamma");
  Normalizing normalizing{axes, options_.epsilon};
  if (options_.scale) normalizing.scale = weight("gamma");
  if (options_.center) normalizing.shift = weight("beta");
  return normalize(x, normalizing).values;
}

void GroupNormalization::describe(Fields& fields) {
  fields("groups", options_.groups);
  fields("axis", options_.axis);
  describeAffine(fields, options_);
}

void GroupNormalization::addWeights(const Shape& input, Builder& builder) const {
  addAffine(options_, {input[options_.axis]}, options_.scale, options_.center, builder);
}

Tensor GroupNormalization::transform(const Tensor& x, Context& context) const {
  const int axis = x.shape().resolveAxis(options_.axis);
  const std::int64_t channels = x.shape()[axis].value();
  const std::int64_t groups = options_.groups == -1 ? channels : options_.groups;
  if (axis == 0 || groups < 1 || channels % groups != 0) {
    fail<ShapeError>("axis {} of {} cannot be divided into {} groups", axis, x.shape(), groups);
  }
  const Shape grouped{x.shape()[0], x.shape().slice(1, axis).product(), groups,
                      x.shape().slice(axis + 1).product() * (channels / groups)};
  Tensor y = ops::reshape(normalize(ops::reshape(x, grouped), {{1, 3}, options_.epsilon}).values, x.shape());
  if (options_.scale) y = y * along(x, {axis}, context.weight("gamma"));
  return options_.center ? y + along(x, {axis}, context.weight("beta")) : y;
}

void RMSNormalization::describe(Fields& fields) {
  fields.numberOrList("axis", options_.axis);
  fields("epsilon", options_.epsilon);
}

void RMSNormalization::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("scale", sizesOn(input, nonEmpty(options_.axis)), {.initializer = "ones"});
}

Tensor RMSNormalization::transform(const Tensor& x, Context& context) const {
  // Keras aligns the scale with the last axes, whichever were normalized.
  return normalize(x, {.axes = options_.axis.values(),
                       .epsilon = options_.epsilon,
                       .isCentred = false,
                       .scale = context.weight("scale")})
      .values;
}

void UnitNormalization::describe(Fields& fields) { fields.numberOrList("axis", axes_); }

Tensor UnitNormalization::transform(const Tensor& x, Context& /*context*/) const {
  return unitLength(x, nonEmpty(axes_), 1e-12F);
}

}  // namespace lamina
