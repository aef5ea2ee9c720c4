#include <lamina/core/ops.hpp>
#include <lamina/layers/core.hpp>

#include "core/quantization.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"

namespace lamina {

using namespace detail;

namespace {

QuantizedWeight denseKernel(const Quantization& quantization, Dim inputs, int units) {
  return {quantization, "kernel", {inputs, units}, quantization.mode == Quantization::Mode::Int4 ? 1 : 0};
}

}  // namespace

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
  const QuantizedWeight kernel = denseKernel(quantization_, input.back(), units_);
  kernel.add(kernelOptions(options_), builder);
  if (options_.useBias) builder.addWeight("bias", {units_}, biasOptions(options_));
  kernel.addScales({units_}, builder);
}

Tensor Dense::transform(const Tensor& x, Context& context) const {
  const QuantizedWeight stored = denseKernel(quantization_, x.shape().back(), units_);
  const Tensor kernel = stored.read(context);
  checkSize(x.shape(), -1, kernel.shape()[0]);
  const Tensor y = stored.unscaled(ops::matmul(roundedInput(quantization_, x, {-1}), kernel), context);
  return options_.useBias ? y + context.weight("bias") : y;
}

}  // namespace lamina
