#include <lamina/core/ops.hpp>
#include <lamina/layers/normalization.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

const VariablePtr& kernelOf(const Layer& layer) {
  const std::vector<VariablePtr>& variables = LayerAccess::state(layer).variables;
  const auto found = std::ranges::find_if(variables, [](const VariablePtr& variable) {
    return variable->name() == "kernel" || variable->name() == "embeddings";
  });
  if (found == variables.end()) fail<ValueError>("{} has neither a kernel nor embeddings", label(layer));
  return *found;
}

}  // namespace

SpectralNormalization::SpectralNormalization(const Layer& layer, const SpectralNormalizationOptions& options)
    : LayerOf(options.name, options.trainable),
      layer_(holdLayer(layer)),
      iterations_(checkPositive(options.powerIterations, "power_iterations")) {}

void SpectralNormalization::describe(Fields& fields) {
  fields.required("layer", layer_);
  fields("power_iterations", iterations_);
  if (!layer_) throw ValueError("it has no layer");
  checkPositive(iterations_, "power_iterations");
}

void SpectralNormalization::addWeights(const Shape& input, Builder& builder) const {
  layer_->build({input});
  const VariablePtr& kernel = kernelOf(*layer_);
  LayerAccess::share(kernel, builder);  // Keras stores it twice
  builder.addWeight("vector_u", {1, kernel->type().shape.back()},
                    {.initializer = initializers::TruncatedNormal({.stddev = 0.02F}), .trainable = false});
  builder.addLayer("layer", *layer_);
}

Tensor SpectralNormalization::transform(const Tensor& x, Context& context) const {
  if (context.training()) {
    const VariablePtr& variable = kernelOf(*layer_);
    const Tensor kernel = context.weight(variable->name());
    const Tensor matrix = ops::reshape(kernel, {-1, kernel.shape().back()});
    Tensor u = context.weight("vector_u");
    Tensor v;
    for (int iteration = 0; iteration < iterations_; ++iteration) {
      v = unitLength(ops::matmul(u, ops::transpose(matrix, {1, 0})), {}, 1e-7F);
      u = unitLength(ops::matmul(v, matrix), {}, 1e-7F);
    }
    const Tensor isZero = ops::all(ops::equal(kernel, 0));
    context.update("vector_u", ops::where(isZero, context.weight("vector_u"), u));
    const Tensor normalized = kernel / ops::where(isZero, 1, ops::sum(ops::matmul(v, matrix) * u));
    WeightView& weights = Evaluation::of(context).weights;
    weights.update(variable, normalized);
    weights.show(variable, normalized);
  }
  const MaskedTensors results = Evaluation::of(context).call(*layer_, {x}, context.masks(), {}, context.training());
  Evaluation::setOutputMasks(context, results.masks);
  return onlyOutput(*layer_, results.values, "a model");
}

}  // namespace lamina
