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

TensorTypes probeOutputTypes(const TensorsFunction& function, const Tensors& inputs) {
  TensorTypes types;
  std::ranges::transform(inputs, std::back_inserter(types), &Tensor::type);
  return Probes(function, types).outputTypes();
}

/// Nothing if the function takes no sizes that were tried.
std::optional<TensorTypes> tryOutputTypes(const TensorsFunction& function, const Tensors& inputs) {
  try {
    return probeOutputTypes(function, inputs);
  } catch (const ShapeError&) {
    return std::nullopt;
  }
}

Tensors abstractOfTypes(const TensorTypes& types) {
  Tensors tensors;
  std::ranges::transform(types, std::back_inserter(tensors), TensorAccess::abstract);
  return tensors;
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
  } catch (const UnknownSizeError&) {
    return abstractOfTypes(probeOutputTypes(function, inputs));
  } catch (const ShapeError&) {
    const std::optional<TensorTypes> types = tryOutputTypes(function, inputs);
    if (!types) throw;
    return abstractOfTypes(*types);
  }
  if (std::ranges::all_of(outputs, [](const Tensor& y) { return y.shape().slice(1).isKnown(); })) return outputs;
  const TensorTypes types = tryOutputTypes(function, inputs).value_or(TensorTypes());
  for (std::size_t index = 0; index < std::min(types.size(), outputs.size()); ++index) {
    Tensor& y = outputs[index];
    if (y.shape() != types[index].shape && !y.hasValues()) y = ops::reshape(y, types[index].shape);
  }
  return outputs;
}

}  // namespace lamina
