#include <lamina/core/ops.hpp>
#include <lamina/layers/core.hpp>

#include "core/quantization.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"

namespace lamina {

using namespace detail;

Dense::Dense(int units, const DenseOptions& options)
    : LayerOf(options.name, options.trainable), units_(checkPositive(units, "units")), options_(options) {}

void Dense::describe(Fields& fields) {
  fields.required("units", units_);
  fields.weight("kernel", options_.kernelInitializer, options_.kernelRegularizer, options_.kernelConstraint);
  fields.biasAndActivation(options_);
  describeQuantization(fields, quantization_);
  checkPositive(units_, "units");
}

void Dense::checkInput(const Shape& input) const { checkMinimumRank(input, 2); }

void Dense::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("kernel", {input.back(), units_}, storedAs(quantization_, kernelOptions(options_)));
  if (options_.useBias) builder.addWeight("bias", {units_}, biasOptions(options_));
  addScale(quantization_, "kernel", {units_}, builder);
}

Tensor Dense::transform(const Tensor& x, Context& context) const {
  const Tensor kernel = context.weight("kernel");
  checkSize(x.shape(), -1, kernel.shape()[0]);
  const Tensor y =
      ops::matmul(roundedInput(quantization_, x, {-1}), unscaled(quantization_, kernel, "kernel", context));
  return options_.useBias ? y + context.weight("bias") : y;
}

}  // namespace lamina
