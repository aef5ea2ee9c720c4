#include <lamina/core/ops.hpp>
#include <lamina/layers/regularization.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"

#include <cmath>
#include <numbers>

namespace lamina {

using namespace detail;

namespace {

/// Whether each element is kept. `noiseShape` aligns with the last axes.
Tensor drawKept(const Tensor& x, float rate, const DropoutOptions& options, Context& context) {
  Shape noise = options.noiseShape.value_or(x.shape());
  for (int axis = -noise.rank(); axis < 0; ++axis) {
    if (!noise[axis].isKnown()) noise[axis] = x.shape()[axis];
  }
  return ops::broadcastTo(ops::greaterEqual(context.randomUniform(noise, options.seed), rate), x.shape());
}

Tensor dropOut(const Tensor& x, float rate, const DropoutOptions& options, Context& context) {
  return context.training() && rate > 0 ? ops::where(drawKept(x, rate, options, context), x / (1 - rate), 0.0F) : x;
}

void describeDropout(Fields& fields, float& rate, DropoutOptions& options) {
  fields.required("rate", rate);
  fields("noise_shape", options.noiseShape);
  fields("seed", options.seed);
  checkFraction(rate, "rate");
}

/// By the Box-Muller transform.
Tensor standardNormal(const Shape& shape, std::optional<std::int64_t> seed, Context& context) {
  const Tensor radius = ops::sqrt(ops::log(1 - context.randomUniform(shape, seed)) * -2);
  return radius * ops::cos(context.randomUniform(shape, seed) * (2 * std::numbers::pi));
}

}  // namespace

Dropout::Dropout(float rate, const DropoutOptions& options)
    : LayerOf(options.name), rate_(checkFraction(rate, "rate")), options_(options) {}

void Dropout::describe(Fields& fields) { describeDropout(fields, rate_, options_); }

Tensor Dropout::transform(const Tensor& x, Context& context) const { return dropOut(x, rate_, options_, context); }

AlphaDropout::AlphaDropout(float rate, const DropoutOptions& options)
    : LayerOf(options.name), rate_(checkFraction(rate, "rate")), options_(options) {}

void AlphaDropout::describe(Fields& fields) { describeDropout(fields, rate_, options_); }

Tensor AlphaDropout::transform(const Tensor& x, Context& context) const {
  if (!context.training() || rate_ == 0) return x;
  constexpr float saturation = -1.7580993408473766F;  // of selu
  const float scale = 1 / std::sqrt((1 - rate_) * (1 + rate_ * saturation * saturation));
  return (ops::where(drawKept(x, rate_, options_, context), x, saturation) - saturation * rate_) * scale;
}

SpatialDropout::SpatialDropout(int rank, float rate, const SpatialDropoutOptions& options)
    : NoiseLayer(options.name), rank_(rank), rate_(checkFraction(rate, "rate")), options_(options) {}

std::string SpatialDropout::className() const { return fmt::format("SpatialDropout{}D", rank_); }

void SpatialDropout::describe(Fields& fields) {
  fields.required("rate", rate_);
  fields("seed", options_.seed);
  if (rank_ > 1) {
    fields("data_format", options_.dataFormat);
  } else {
    fields.extension("data_format", options_.dataFormat, DataFormat::ChannelsLast);
  }
  checkFraction(rate_, "rate");
}

void SpatialDropout::checkInput(const Shape& input) const { checkRank(input, rank_ + 2); }

Tensor SpatialDropout::transform(const Tensor& x, Context& context) const {
  Shape noise = x.shape();
  for (int axis = 0; axis < rank_; ++axis) noise[firstSpatialAxis(options_.dataFormat) + axis] = 1;
  return dropOut(x, rate_, {noise, options_.seed}, context);
}

GaussianDropout::GaussianDropout(float rate, const NoiseOptions& options)
    : LayerOf(options.name), rate_(checkFraction(rate, "rate")), seed_(options.seed) {}

void GaussianDropout::describe(Fields& fields) {
  fields.required("rate", rate_);
  fields("seed", seed_);
  checkFraction(rate_, "rate");
}

Tensor GaussianDropout::transform(const Tensor& x, Context& context) const {
  return context.training() ? x * (standardNormal(x.shape(), seed_, context) * std::sqrt(rate_ / (1 - rate_)) + 1) : x;
}

void GaussianNoise::describe(Fields& fields) {
  fields.required("stddev", stddev_);
  fields("seed", seed_);
}

Tensor GaussianNoise::transform(const Tensor& x, Context& context) const {
  return context.training() ? x + standardNormal(x.shape(), seed_, context) * stddev_ : x;
}

void ActivityRegularization::describe(Fields& fields) {
  fields("l1", options_.l1);
  fields("l2", options_.l2);
}

}  // namespace lamina
