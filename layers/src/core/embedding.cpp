#include <lamina/core/ops.hpp>
#include <lamina/layers/embedding.hpp>

#include "core/quantization.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"
#include "layers/evaluation.hpp"

namespace lamina {

using namespace detail;

namespace {

template <class Options>
void describeTable(Fields& fields, int& inputDim, int& outputDim, Options& options, Quantization& quantization) {
  fields.required("input_dim", inputDim);
  fields.required("output_dim", outputDim);
  fields.weight("embeddings", options.embeddingsInitializer, options.embeddingsRegularizer,
                options.embeddingsConstraint);
  fields("mask_zero", options.maskZero);
  describeQuantization(fields, quantization);
  checkPositive(inputDim, "input_dim");
  checkPositive(outputDim, "output_dim");
}

template <class Options>
void addTable(const Shape& shape, const Options& options, Quantization quantization, Builder& builder) {
  const WeightOptions plain =
      learned(options.embeddingsInitializer, options.embeddingsRegularizer, options.embeddingsConstraint);
  builder.addWeight("embeddings", shape, storedAs(quantization, plain));
  addScale(quantization, "embeddings", {shape[0]}, builder);
}

Tensor embed(const Tensor& ids, Quantization quantization, const Context& context) {
  Tensor rows = ops::take(context.weight("embeddings"), ids);
  if (quantization == Quantization::Off) return rows;
  return rows / ops::expandDims(ops::take(context.weight("embeddings_scale"), ids), -1);
}

}  // namespace

Embedding::Embedding(int inputDim, int outputDim, const EmbeddingOptions& options)
    : LayerOf(options.name, options.trainable),
      inputDim_(checkPositive(inputDim, "input_dim")),
      outputDim_(checkPositive(outputDim, "output_dim")),
      options_(options) {}

void Embedding::describe(Fields& fields) {
  describeTable(fields, inputDim_, outputDim_, options_, quantization_);
  fields("activity_regularizer", options_.activityRegularizer);
}

void Embedding::addWeights(const Shape& /*input*/, Builder& builder) const {
  addTable({inputDim_, outputDim_}, options_, quantization_, builder);
}

Tensor Embedding::transform(const Tensor& x, Context& context) const { return embed(x, quantization_, context); }

Masks Embedding::computeMask(const Tensors& inputs, const Masks& /*masks*/) const {
  return options_.maskZero ? Masks{ops::notEqual(inputs.at(0), 0)} : Masks();
}

ReversibleEmbedding::ReversibleEmbedding(int inputDim, int outputDim, const ReversibleEmbeddingOptions& options)
    : LayerOf(options.name, options.trainable),
      inputDim_(checkPositive(inputDim, "input_dim")),
      outputDim_(checkPositive(outputDim, "output_dim")),
      options_(options) {}

void ReversibleEmbedding::describe(Fields& fields) {
  describeTable(fields, inputDim_, outputDim_, options_, quantization_);
  fields("tie_weights", options_.tieWeights);
  fields("logit_soft_cap", options_.logitSoftCap);
}

void ReversibleEmbedding::addWeights(const Shape& /*input*/, Builder& builder) const {
  addTable({inputDim_, outputDim_}, options_, quantization_, builder);
  if (options_.tieWeights) return;
  builder.addWeight("reverse_embeddings", {outputDim_, inputDim_},
                    storedAs(quantization_, {options_.embeddingsInitializer}));
  addScale(quantization_, "reverse_embeddings", {inputDim_}, builder);
}

Tensor ReversibleEmbedding::transform(const Tensor& x, Context& context) const {
  if (!context.options().reverse) {
    // Keras' quantized form loses the mask.
    if (options_.maskZero && quantization_ == Quantization::Off)
      Evaluation::setOutputMasks(context, {ops::notEqual(x, 0)});
    return embed(x, quantization_, context);
  }
  const std::string name = options_.tieWeights ? "embeddings" : "reverse_embeddings";
  const Tensor kernel = options_.tieWeights ? ops::transpose(context.weight(name), {1, 0}) : context.weight(name);
  Tensor scores = ops::matmul(roundedInput(quantization_, x, {-1}), unscaled(quantization_, kernel, name, context));
  return options_.logitSoftCap ? ops::tanh(scores / *options_.logitSoftCap) * *options_.logitSoftCap : scores;
}

void Masking::describe(Fields& fields) { fields("mask_value", maskValue_); }

Tensor Masking::transform(const Tensor& x, Context& /*context*/) const {
  return ops::where(ops::any(ops::notEqual(x, maskValue_), {-1}, true), x, 0);
}

Masks Masking::computeMask(const Tensors& inputs, const Masks& /*masks*/) const {
  return {ops::any(ops::notEqual(inputs.at(0), maskValue_), {-1})};
}

}  // namespace lamina
