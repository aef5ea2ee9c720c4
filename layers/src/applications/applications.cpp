#include <lamina/core/ops.hpp>
#include <lamina/layers/applications.hpp>
#include <lamina/layers/regularization.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"

namespace lamina {

using namespace detail;

void LayerScale::describe(Fields& fields) {
  fields.required("init_values", initValue_);
  fields.required("projection_dim", size_);
}

void LayerScale::addWeights(const Shape& /*input*/, Builder& builder) const {
  builder.addWeight("gamma", {size_}, {.initializer = initializers::Constant(initValue_)});
}

Tensor LayerScale::transform(const Tensor& x, Context& context) const { return x * context.weight("gamma"); }

StochasticDepth::StochasticDepth(float dropPathRate, const LayerOptions& options)
    : LayerOf(options.name), rate_(checkFraction(dropPathRate, "drop_path_rate")) {}

void StochasticDepth::describe(Fields& fields) {
  fields.required("drop_path_rate", rate_);
  checkFraction(rate_, "drop_path_rate");
}

Tensor StochasticDepth::transform(const Tensor& x, Context& context) const {
  return context.call(Dropout(rate_, {.noiseShape = keepingOnly(x.shape(), {0}), .name = "dropout"}), x);
}

void CustomScaleLayer::describe(Fields& fields) { fields.required("scale", scale_); }
void CustomScaleLayer::checkInputs(const Shapes& inputs) const { checkInputCount(inputs, 2); }
Tensor CustomScaleLayer::merge(const Tensors& inputs, Context& /*context*/) const {
  return inputs[0] + inputs[1] * scale_;
}

}  // namespace lamina
