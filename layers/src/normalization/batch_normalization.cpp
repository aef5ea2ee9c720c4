#include <lamina/core/ops.hpp>
#include <lamina/layers/normalization.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "engine/weight_options.hpp"

namespace lamina {

using namespace detail;

void BatchNormalization::describe(Fields& fields) {
  fields.numberOrList("axis", options_.axis);
  fields("momentum", options_.momentum);
  fields("epsilon", options_.epsilon);
  fields("center", options_.center);
  fields("scale", options_.scale);
  fields.weight("beta", options_.betaInitializer, options_.betaRegularizer, options_.betaConstraint);
  fields.weight("gamma", options_.gammaInitializer, options_.gammaRegularizer, options_.gammaConstraint);
  fields("moving_mean_initializer", options_.movingMeanInitializer);
  fields("moving_variance_initializer", options_.movingVarianceInitializer);
  if (fields.isReading() || statistics_ != Statistics::Moving) fields.choice("keras1_mode", statistics_, {0, 1, 2});
  fields.extension("renorm", options_.renorm, false);
  if (!options_.renorm) return;
  std::optional clipping = options_.renormClipping;
  fields("renorm_clipping", clipping);
  options_.renormClipping = clipping.value_or(Config());
  fields("renorm_momentum", options_.renormMomentum);
}

Shape BatchNormalization::weightShape(const Shape& input) const {
  const std::vector<int>& axes = options_.axis.values();
  if (axes.empty()) throw ValueError("axis cannot be empty");
  return axes.size() == 1 ? Shape{input[axes[0]]} : keepingOnly(input, axes);
}

void BatchNormalization::addWeights(const Shape& input, Builder& builder) const {
  const Shape shape = weightShape(input);
  if (options_.scale) {
    builder.addWeight("gamma", shape,
                      learned(options_.gammaInitializer, options_.gammaRegularizer, options_.gammaConstraint));
  }
  if (options_.center) {
    builder.addWeight("beta", shape,
                      learned(options_.betaInitializer, options_.betaRegularizer, options_.betaConstraint));
  }
  builder.addWeight("moving_mean", shape, {.initializer = options_.movingMeanInitializer, .trainable = false});
  builder.addWeight("moving_variance", shape, {.initializer = options_.movingVarianceInitializer, .trainable = false});
  if (!options_.renorm) return;
  builder.addWeight("moving_stddev", shape, {.initializer = "ones", .trainable = false});
  builder.addWeight("renorm_mean", shape, {.initializer = options_.movingMeanInitializer, .trainable = false});
  builder.addWeight("renorm_stddev", shape, {.initializer = "ones", .trainable = false});
}

Tensor BatchNormalization::transform(const Tensor& x, Context& context) const {
  const Shape stored = context.weight("moving_mean").shape();
  checkBuiltFor(x.shape(), weightShape(x.shape()), stored);
  const Shape aligned = keepingOnly(x.shape(), options_.axis.values());
  const auto weight = [&](std::string_view name) { return ops::reshape(context.weight(name), aligned); };

  Moments moments{weight("moving_mean"), weight("moving_variance")};
  if (statistics_ == Statistics::OfSample) {
    moments = momentsOf(x, {-1});
    moments.variance =
        ops::square(ops::sqrt(moments.variance + options_.epsilon) + options_.epsilon) - options_.epsilon;
  } else if (statistics_ == Statistics::OfBatch) {
    moments = momentsOf(x, otherAxes(x.shape(), options_.axis.values()));
  } else if (context.training() && isTrainable()) {
    if (options_.renorm) throw ValueError("lamina does not support renorm in training mode");
    const Moments batch = momentsOf(x, otherAxes(x.shape(), options_.axis.values()), context.mask());
    const auto blend = [&](const Tensor& moving, const Tensor& current) {
      return ops::reshape(moving * options_.momentum + current * (1 - options_.momentum), stored);
    };
    context.update("moving_mean", blend(moments.mean, batch.mean));
    context.update("moving_variance", blend(moments.variance, batch.variance));
    moments = batch;
  }

  // As one multiplication and one addition, which a convolution before this layer can absorb.
  Tensor factor = ops::rsqrt(moments.variance + options_.epsilon);
  if (options_.scale) factor = factor * weight("gamma");
  const Tensor shift = -moments.mean * factor;
  return x * factor + (options_.center ? shift + weight("beta") : shift);
}

}  // namespace lamina
