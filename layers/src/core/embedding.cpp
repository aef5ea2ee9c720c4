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

QuantizedWeight tableOf(const Quantization& quantization, int inputDim, int outputDim) {
  return {quantization, "embeddings", {inputDim, outputDim}, 1, 1};
}

QuantizedWeight reverseTableOf(const Quantization& quantization, int inputDim, int outputDim) {
  return {quantization, "reverse_embeddings", {outputDim, inputDim}};
}

template <class Options>
void addTable(const QuantizedWeight& table, const Options& options, Builder& builder) {
  table.add(learned(options.embeddingsInitializer, options.embeddingsRegularizer, options.embeddingsConstraint),
            builder);
  table.addScales({table.shape[0]}, builder);
}

Tensor embed(const Tensor& ids, const QuantizedWeight& table, const Context& context) {
  Tensor rows = table.read(context, ids);
  if (!table.hasOuterScale()) return rows;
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
  addTable(tableOf(quantization_, inputDim_, outputDim_), options_, builder);
}

Tensor Embedding::transform(const Tensor& x, Context& context) const {
  return embed(x, tableOf(quantization_, inputDim_, outputDim_), context);
}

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
  addTable(tableOf(quantization_, inputDim_, outputDim_), options_, builder);
  if (options_.tieWeights) return;
  const QuantizedWeight reverse = reverseTableOf(quantization_, inputDim_, outputDim_);
  reverse.add({options_.embeddingsInitializer}, builder);
  reverse.addScales({inputDim_}, builder, false);
}

Tensor ReversibleEmbedding::transform(const Tensor& x, Context& context) const {
  if (!context.options().reverse) {
    // Keras' quantized form loses the mask.
    if (options_.maskZero && quantization_.mode == Quantization::Mode::Off)
      Evaluation::setOutputMasks(context, {ops::notEqual(x, 0)});
    return embed(x, tableOf(quantization_, inputDim_, outputDim_), context);
  }
  const QuantizedWeight stored = (options_.tieWeights ? tableOf : reverseTableOf)(quantization_, inputDim_, outputDim_);
  const Tensor kernel = options_.tieWeights ? ops::transpose(stored.read(context), {1, 0}) : stored.read(context);
  Tensor scores = stored.unscaled(ops::matmul(roundedInput(quantization_, x, {-1}), kernel), context);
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
