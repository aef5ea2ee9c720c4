#include <lamina/core/ops/layout.hpp>
#include <lamina/layers/lambda.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "functions/probes.hpp"
#include "layers/translation.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

/// Nothing if the function takes no sizes that were tried.
std::optional<TensorTypes> probeOutputTypes(const TensorsFunction& function, const Tensors& inputs) {
  TensorTypes types;
  std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
  try {
    return Probes(function, types).outputTypes();
  } catch (const ShapeError&) {
    return std::nullopt;
  }
}

}  // namespace

Lambda::Lambda(const LambdaOptions& options, std::function<Tensors(const Tensors&)> function)
    : LayerOf(options.name), function_(std::make_shared<const TensorsFunction>(std::move(function))) {}

void Lambda::checkCount(const Tensors& inputs, std::size_t count) {
  if (inputs.size() != count)
    fail<ValueError>("its function takes {}, but got {}", countOf(count, "tensor"), inputs.size());
}

Tensors Lambda::forward(const Tensors& inputs, Context& /*context*/) const {
  return callOnAnySizes(function(), inputs);
}

Tensors detail::callOnAnySizes(const TensorsFunction& function, const Tensors& inputs) {
  if (std::ranges::all_of(inputs, &Shape::isKnown, &Tensor::shape)) return function(inputs);
  Tensors outputs;
  try {
    outputs = function(inputs);
  } catch (const ShapeError&) {
    const std::optional<TensorTypes> types = probeOutputTypes(function, inputs);
    if (!types) throw;
    std::ranges::transform(*types, std::back_inserter(outputs), TensorAccess::abstract);
    return outputs;
  }
  if (std::ranges::all_of(outputs, [](const Tensor& y) { return y.shape().slice(1).isKnown(); })) return outputs;
  const TensorTypes types = probeOutputTypes(function, inputs).value_or(TensorTypes());
  for (std::size_t index = 0; index < std::min(types.size(), outputs.size()); ++index) {
    Tensor& y = outputs[index];
    if (y.shape() != types[index].shape && !y.hasValues()) y = ops::reshape(y, types[index].shape);
  }
  return outputs;
}

}  // namespace lamina
