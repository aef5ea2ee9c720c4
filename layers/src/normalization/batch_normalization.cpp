#include <lamina/core/ops.hpp>
#include <lamina/layers/normalization.hpp>

#include "core/normalization.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "engine/weight_options.hpp"

#include <cmath>
#include <limits>

namespace lamina {

using namespace detail;

namespace {

/// As one multiplication and one addition, which a convolution before it can absorb.
Tensor byMoments(const Tensor& x, const Moments& moments, const Normalizing& options) {
  Tensor factor = ops::rsqrt(moments.variance + options.epsilon);
  if (options.scale) factor = factor * *options.scale;
  const Tensor shift = -moments.mean * factor;
  return x * factor + (options.shift ? shift + *options.shift : shift);
}

Normalized byBatch(const Tensor& x, const Mask& mask, const Normalizing& options) {
  if (!mask && !options.axes.empty()) return normalize(x, options);
  const Moments moments = momentsOf(x, options.axes, mask);
  return {byMoments(x, moments, options), moments.mean, moments.variance};
}

/// Corrects the scale and the shift, so that a batch's moments act as the `usual` mean and deviation would.
void renormalize(Normalizing& options, const Tensor& mean, const Tensor& deviation,
                 const std::pair<Tensor, Tensor>& usual, const Config& limits) {
  constexpr float none = std::numeric_limits<float>::infinity();
  const Tensor unit = ops::maximum(usual.second, std::sqrt(options.epsilon));
  const Tensor ratio = ops::minimum(ops::maximum(deviation / unit, limits.get("rmin", 0.0F)), limits.get("rmax", none));
  const Tensor distance = ops::clip((mean - usual.first) / unit, -limits.get("dmax", none), limits.get("dmax", none));
  const Tensor scale = options.scale.value_or(Tensor::full({}, 1));
  options.shift = ops::stopGradient(distance) * scale + options.shift.value_or(Tensor::zeros({}));
  options.scale = ops::stopGradient(ratio) * scale;
}

}  // namespace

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

  const std::vector<int> pooled = otherAxes(x.shape(), options_.axis.values());
  Normalizing normalizing{pooled, options_.epsilon};
  if (options_.scale) normalizing.scale = weight("gamma");
  if (options_.center) normalizing.shift = weight("beta");

  const Moments moving{weight("moving_mean"), weight("moving_variance")};
  if (statistics_ == Statistics::OfSample) {
    const auto [mean, variance] = momentsOf(x, {-1});
    const float epsilon = options_.epsilon;
    return byMoments(x, {mean, ops::square(ops::sqrt(variance + epsilon) + epsilon) - epsilon}, normalizing);
  }
  if (statistics_ == Statistics::OfBatch) return byBatch(x, {}, normalizing).values;
  if (!context.training() || !isTrainable()) return byMoments(x, moving, normalizing);

  const auto blend = [&](std::string_view name, const Tensor& current, float momentum) {
    Tensor blended = weight(name) * momentum + current * (1 - momentum);
    context.update(name, ops::reshape(blended, stored));
    return blended;
  };
  if (!options_.renorm) {
    const Normalized batch = byBatch(x, context.mask(), normalizing);
    blend("moving_mean", batch.mean, options_.momentum);
    blend("moving_variance", batch.variance, options_.momentum);
    return batch.values;
  }
  const Moments batch = momentsOf(x, pooled, context.mask());
  const Tensor deviation = ops::sqrt(batch.variance + options_.epsilon);
  renormalize(normalizing, batch.mean, deviation, {weight("renorm_mean"), weight("renorm_stddev")},
              options_.renormClipping);
  blend("renorm_mean", batch.mean, options_.renormMomentum);
  blend("renorm_stddev", deviation, options_.renormMomentum);
  blend("moving_mean", batch.mean, options_.momentum);
  const Tensor usual = blend("moving_stddev", deviation, options_.momentum);
  context.update("moving_variance", ops::reshape(ops::relu(ops::square(usual) - options_.epsilon), stored));
  return byMoments(x, batch, normalizing);
}

}  // namespace lamina
