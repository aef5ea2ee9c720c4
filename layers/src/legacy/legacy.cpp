#include <lamina/core/ops.hpp>
#include <lamina/layers/legacy.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"

namespace lamina {

using namespace detail;

namespace {

void describeDense(Fields& fields, DenseOptions& options) {
  fields.weight("kernel", options.kernelInitializer, options.kernelRegularizer, options.kernelConstraint);
  fields.biasAndActivation(options);
}

Tensor elementWeight(const Tensor& x, std::string_view name, const Context& context) {
  Tensor weight = context.weight(name);
  checkBuiltFor(x.shape(), x.shape().slice(1), weight.shape());
  return weight;
}

}  // namespace

void Highway::describe(Fields& fields) { describeDense(fields, options_); }
void Highway::checkInput(const Shape& input) const { checkRank(input, 2); }

void Highway::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("kernel", {input[1], input[1]}, kernelOptions(options_));
  builder.addWeight("gate_kernel", {input[1], input[1]}, {.initializer = options_.kernelInitializer});
  if (options_.useBias) {
    builder.addWeight("bias", {input[1]}, biasOptions(options_));
    builder.addWeight("gate_bias", {input[1]}, {.initializer = "ones"});
  }
  options_.activation.build("activation", builder);
}

Tensor Highway::transform(const Tensor& x, Context& context) const {
  const auto dense = [&](const std::string& prefix) {
    const Tensor y = ops::matmul(x, context.weight(prefix + "kernel"));
    return options_.useBias ? y + context.weight(prefix + "bias") : y;
  };
  const Tensor gate = ops::sigmoid(dense("gate_"));
  return options_.activation(dense(""), context) * gate + (1 - gate) * x;
}

MaxoutDense::MaxoutDense(int units, int pieces, const DenseOptions& options)
    : LayerOf(options.name, options.trainable),
      units_(checkPositive(units, "units")),
      pieces_(checkPositive(pieces, "pieces")),
      options_(options) {}

void MaxoutDense::describe(Fields& fields) {
  fields.required("units", units_);
  fields("pieces", pieces_);
  describeDense(fields, options_);
  checkPositive(units_, "units");
  checkPositive(pieces_, "pieces");
}

void MaxoutDense::checkInput(const Shape& input) const { checkRank(input, 2); }

void MaxoutDense::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("kernel", {pieces_, input[1], units_}, kernelOptions(options_));
  if (options_.useBias) builder.addWeight("bias", {pieces_, units_}, biasOptions(options_));
}

Tensor MaxoutDense::transform(const Tensor& x, Context& context) const {
  const Tensor y = ops::einsum("bi,piu->bpu", {x, context.weight("kernel")});
  return ops::max(options_.useBias ? y + context.weight("bias") : y, {1});
}

void ParametricSoftplus::describe(Fields& fields) {
  fields("alpha_init", options_.alphaInit);
  fields("beta_init", options_.betaInit);
}

void ParametricSoftplus::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("alphas", input.slice(1), {.initializer = initializers::Constant(options_.alphaInit)});
  builder.addWeight("betas", input.slice(1), {.initializer = initializers::Constant(options_.betaInit)});
}

Tensor ParametricSoftplus::transform(const Tensor& x, Context& context) const {
  return ops::softplus(x * elementWeight(x, "betas", context)) * context.weight("alphas");
}

void SReLU::describe(Fields& fields) {
  fields("t_left_initializer", options_.tLeftInitializer);
  fields("a_left_initializer", options_.aLeftInitializer);
  fields("t_right_initializer", options_.tRightInitializer);
  fields("a_right_initializer", options_.aRightInitializer);
}

void SReLU::addWeights(const Shape& input, Builder& builder) const {
  builder.addWeight("t_left", input.slice(1), {.initializer = options_.tLeftInitializer});
  builder.addWeight("a_left", input.slice(1), {.initializer = options_.aLeftInitializer});
  builder.addWeight("t_right", input.slice(1), {.initializer = options_.tRightInitializer});
  builder.addWeight("a_right", input.slice(1), {.initializer = options_.aRightInitializer});
}

Tensor SReLU::transform(const Tensor& x, Context& context) const {
  const Tensor left = elementWeight(x, "t_left", context);
  const Tensor right = left + ops::abs(context.weight("t_right"));
  return x + ops::relu(left - x) * (1 - context.weight("a_left")) +
         ops::relu(x - right) * (context.weight("a_right") - 1);
}

}  // namespace lamina
