#include <lamina/core/ops.hpp>
#include <lamina/layers/embedding.hpp>

#include "checks.hpp"
#include "fields.hpp"
#include "weight_options.hpp"

namespace lamina {

using namespace detail;

Embedding::Embedding(int inputDim, int outputDim, const EmbeddingOptions& options)
    : LayerOf(options.name, options.trainable),
      inputDim_(checkPositive(inputDim, "input_dim")),
      outputDim_(checkPositive(outputDim, "output_dim")),
      options_(options) {}

void Embedding::describe(Fields& fields) {
  fields.required("input_dim", inputDim_);
  fields.required("output_dim", outputDim_);
  fields.weight("embeddings", options_.embeddingsInitializer, options_.embeddingsRegularizer,
                options_.embeddingsConstraint);
  fields("activity_regularizer", options_.activityRegularizer);
  fields("mask_zero", options_.maskZero);
  checkPositive(inputDim_, "input_dim");
  checkPositive(outputDim_, "output_dim");
}

void Embedding::addWeights(const Shape& /*input*/, Builder& builder) const {
  builder.addWeight(
      "embeddings", {inputDim_, outputDim_},
      learned(options_.embeddingsInitializer, options_.embeddingsRegularizer, options_.embeddingsConstraint));
}

Tensor Embedding::transform(const Tensor& x, Context& context) const {
  return ops::take(context.weight("embeddings"), x);
}

Masks Embedding::computeMask(const Tensors& inputs, const Masks& /*masks*/) const {
  return options_.maskZero ? Masks{ops::notEqual(inputs.at(0), 0)} : Masks();
}

void Masking::describe(Fields& fields) { fields("mask_value", maskValue_); }

Tensor Masking::transform(const Tensor& x, Context& /*context*/) const {
  return ops::where(ops::any(ops::notEqual(x, maskValue_), {-1}, true), x, 0);
}

Masks Masking::computeMask(const Tensors& inputs, const Masks& /*masks*/) const {
  return {ops::any(ops::notEqual(inputs.at(0), maskValue_), {-1})};
}

}  // namespace lamina
