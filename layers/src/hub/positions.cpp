#include <lamina/core/ops.hpp>
#include <lamina/layers/embedding.hpp>
#include <lamina/layers/hub/positions.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "hub/parts.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lamina::hub {

using namespace detail;

namespace {

/// From (1 or batch, steps, features).
Tensor spreadOver(const Tensor& x, const Tensor& encodings) {
  return ops::broadcastTo(x.rank() == 2 ? ops::squeeze(encodings, 0) : encodings, x.shape());
}

/// YaRN leaves the fast turns as they are, slows the slow ones down, and blends those between.
std::vector<float> yarnFrequencies(Dim features, const RotaryEmbeddingOptions& options) {
  std::vector<float> frequencies = rotaryFrequencies(features, options.maxWavelength, features);
  const auto count = static_cast<double>(features.value());
  const auto pairWith = [&](double turns) {
    return count * std::log(options.originalMaxPositionEmbeddings / (turns * 2 * std::numbers::pi)) /
           (2 * std::log(options.maxWavelength));
  };
  const double fast = pairWith(options.betaFast);
  const double slow = pairWith(options.betaSlow);
  const double first = std::max(options.truncate ? std::floor(fast) : fast, 0.0);
  const double last = std::min(options.truncate ? std::ceil(slow) : slow, count - 1);
  for (double pair = 0; float& frequency : frequencies) {
    const double slowed = std::clamp((pair++ - first) / std::max(last - first, 0.001), 0.0, 1.0);
    frequency *= static_cast<float>(std::lerp(1, 1 / options.scalingFactor, slowed));
  }
  return frequencies;
}

std::vector<float> frequenciesFor(Dim features, const RotaryEmbeddingOptions& options) {
  if (options.ropeType == RopeType::Yarn) return yarnFrequencies(features, options);
  std::vector<float> frequencies =
      rotaryFrequencies(features, options.maxWavelength, options.denominatorDim ? *options.denominatorDim : features);
  const auto count = static_cast<double>(features.value());
  const double exponent = options.ropeType == RopeType::Dynamic ? count / std::max(count - 2, 1.0) : 1;
  const double slowing = options.ropeType == RopeType::Default ? 1 : std::pow(options.scalingFactor, exponent);
  for (float& frequency : frequencies) frequency /= static_cast<float>(slowing);
  return frequencies;
}

}  // namespace

PositionEmbedding::PositionEmbedding(int sequenceLength, const PositionEmbeddingOptions& options)
    : LayerOf(options.name, options.trainable),
      sequenceLength_(checkPositive(sequenceLength, "sequence_length")),
      initializer_(options.initializer) {}

void PositionEmbedding::describe(Fields& fields) {
  fields.required("sequence_length", sequenceLength_);
  fields("initializer", initializer_);
  checkPositive(sequenceLength_, "sequence_length");
}

void PositionEmbedding::checkInput(const Shape& input) const { checkMinimumRank(input, 2); }

void PositionEmbedding::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("embeddings", {sequenceLength_, input.back()}, {.initializer = initializer_});
}

Tensor PositionEmbedding::transform(const Tensor& x, Context& context) const {
  const int start = optionsAmong(context, {"startIndex"}).startIndex;
  const Dim steps = x.shape()[-2];
  if (Evaluation::of(context).decoding == nullptr && (start < 0 || start + steps.valueOr(0) > sequenceLength_)) {
    fail<ShapeError>("it has {} positions, but got {} steps from position {} on", sequenceLength_, steps, start);
  }
  const Tensor table = context.weight("embeddings");
  checkSize(x.shape(), -1, table.shape()[1]);
  return spreadOver(x, ops::take(table, positionsOf(steps, context)));
}

TokenAndPositionEmbedding::TokenAndPositionEmbedding(int vocabularySize, int sequenceLength, int embeddingDim,
                                                     const TokenAndPositionEmbeddingOptions& options)
    : LayerOf(options.name, options.trainable),
      vocabularySize_(checkPositive(vocabularySize, "vocabulary_size")),
      sequenceLength_(checkPositive(sequenceLength, "sequence_length")),
      embeddingDim_(checkPositive(embeddingDim, "embedding_dim")),
      options_(options) {}

void TokenAndPositionEmbedding::describe(Fields& fields) {
  fields.required("vocabulary_size", vocabularySize_);
  fields.required("sequence_length", sequenceLength_);
  fields.required("embedding_dim", embeddingDim_);
  fields("embeddings_initializer", options_.embeddingsInitializer);
  fields("tie_weights", options_.tieWeights);
  fields("mask_zero", options_.maskZero);
}

void TokenAndPositionEmbedding::addWeights(const Shape& /*input*/, Builder& builder) const {
  builder.addLayer("token_embedding", ReversibleEmbedding(vocabularySize_, embeddingDim_,
                                                          {.tieWeights = options_.tieWeights,
                                                           .embeddingsInitializer = options_.embeddingsInitializer,
                                                           .name = "token_embedding"}));
  builder.addLayer("position_embedding",
                   PositionEmbedding(sequenceLength_,
                                     {.initializer = options_.embeddingsInitializer, .name = "position_embedding"}));
}

Tensor TokenAndPositionEmbedding::transform(const Tensor& x, Context& context) const {
  ForwardOptions placed;
  placed.startIndex = optionsAmong(context, {"startIndex"}).startIndex;
  const Tensor tokens = callPart(context, "token_embedding", x);
  return tokens + context.call(context.layer("position_embedding"), tokens, placed);
}

Masks TokenAndPositionEmbedding::computeMask(const Tensors& inputs, const Masks& /*masks*/) const {
  return options_.maskZero ? Masks{ops::notEqual(inputs.at(0), 0)} : Masks();
}

void SinePositionEncoding::describe(Fields& fields) { fields("max_wavelength", maxWavelength_); }

void SinePositionEncoding::checkInput(const Shape& input) const { checkMinimumRank(input, 3); }

Tensor SinePositionEncoding::transform(const Tensor& x, Context& context) const {
  optionsAmong(context, {"startIndex"});
  const Evaluation& evaluation = Evaluation::of(context);
  if (!evaluation.computesValues()) return evaluation.zeros(x.shape());
  const Dim features = x.shape().back();
  const std::vector<float> pairs = rotaryFrequencies(features + features.value() % 2, maxWavelength_, features);
  const Tensor feature = ops::arange(features);
  const Tensor angles = ops::expandDims(ops::cast(positionsOf(x.shape()[-2], context), DType::Float32), -1) *
                        ops::take(Tensor({pairs.size()}, pairs), ops::floorDivide(feature, 2));
  return spreadOver(x, ops::where(ops::equal(ops::mod(feature, 2), 0), ops::sin(angles), ops::cos(angles)));
}

void RotaryEmbedding::describe(Fields& fields) {
  fields("max_wavelength", options_.maxWavelength);
  fields("scaling_factor", options_.scalingFactor);
  fields.choice("rope_type", options_.ropeType, {"linear", "dynamic", "yarn", "default"});
  fields("beta_fast", options_.betaFast);
  fields("beta_slow", options_.betaSlow);
  fields("original_max_position_embeddings", options_.originalMaxPositionEmbeddings);
  fields("truncate", options_.truncate);
  fields("sequence_axis", options_.sequenceAxis);
  fields("feature_axis", options_.featureAxis);
  fields("denominator_dim", options_.denominatorDim);
}

void RotaryEmbedding::checkInput(const Shape& input) const {
  checkMinimumRank(input, 3);
  if (input.resolveAxis(options_.sequenceAxis) == input.resolveAxis(options_.featureAxis)) {
    fail<ShapeError>("the steps and the features of {} need an axis each", input);
  }
}

Tensor RotaryEmbedding::transform(const Tensor& x, Context& context) const {
  optionsAmong(context, {"startIndex"});
  const int features = x.shape().resolveAxis(options_.featureAxis);
  const int sequence = x.shape().resolveAxis(options_.sequenceAxis);
  const int steps = sequence - (sequence > features ? 1 : 0);  // once the features are last
  const Tensor ordered = ops::moveAxis(ops::moveAxis(ops::cast(x, DType::Float32), features, -1), steps, 1);
  Tensor y =
      rotated(ordered, positionsOf(ordered.shape()[1], context), frequenciesFor(ordered.shape().back(), options_));
  if (options_.ropeType == RopeType::Yarn) y = y * (1 + std::log(options_.scalingFactor) / 10);
  return ops::moveAxis(ops::moveAxis(y, 1, steps), -1, features);
}

}  // namespace lamina::hub
