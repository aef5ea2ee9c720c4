// A function is traced into a graph of its own and differentiated there. Replaying that graph then runs it or records
// it, as its arguments demand, so the transforms nest and work inside a layer's `forward`.
#include <lamina/core/gradients.hpp>

#include "autodiff/rules.hpp"
#include "core/fail.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

void checkCotangents(const Tensors& outputs, const Tensors& cotangents) {
  if (outputs.size() != cotangents.size()) {
    fail<ValueError>("the function gave {}, but there are {}", countOf(outputs.size(), "output"),
                     countOf(cotangents.size(), "cotangent"));
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!outputs[index].shape().isCompatibleWith(cotangents[index].shape())) {
      fail<ShapeError>("the function must give the shape {} to be differentiated, but gave {}",
                       cotangents[index].shape(), outputs[index].shape());
    }
  }
}

}  // namespace

ValuesAndGradients vjp(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs,
                       const Tensors& cotangents) {
  for (const Tensor& input : inputs) {
    if (input.dtype() == DType::Float32) continue;
    fail<ValueError>("only float32 has gradients, but an input is {}", toString(input.dtype()));
  }
  if (std::ranges::any_of(inputs, [](const Tensor& x) { return !x.hasValues() && !TensorAccess::graph(x); })) {
    ValuesAndGradients shapes{function(inputs), {}};
    checkCotangents(shapes.values, cotangents);
    for (const Tensor& input : inputs) shapes.gradients.push_back(TensorAccess::abstract(input.type()));
    return shapes;
  }

  const auto graph = std::make_shared<Graph>(Graph::Role::Inner);
  Tensors parameters;
  for (const Tensor& input : inputs) parameters.push_back(addInput(graph, input.type()));
  Tensors results = function(parameters);
  checkCotangents(results, cotangents);
  Tensors seeds;
  for (const Tensor& cotangent : cotangents) seeds.push_back(ops::cast(cotangent, DType::Float32));
  const Gradients gradients = backpropagate(results, seeds, parameters);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    results.push_back(gradients[index] ? *gradients[index] : Tensor::zeros(inputs[index].shape()));
  }
  graph->setOutputs(results);

  Tensors arguments = inputs;
  for (const Tensor& captured : graph->takeCaptures()) arguments.push_back(captured);
  results = replay(*graph, arguments);
  const auto firstGradient = results.begin() + std::ssize(cotangents);
  return {{results.begin(), firstGradient}, {firstGradient, results.end()}};
}

std::function<ValueAndGradient(const Tensor&)> valueAndGrad(std::function<Tensor(const Tensor&)> function) {
  return [function = std::move(function)](const Tensor& x) -> ValueAndGradient {
    const auto [values, gradients] =
        vjp([&](const Tensors& inputs) { return Tensors{function(inputs[0])}; }, {x}, {Tensor::full({}, 1)});
    return {values[0], gradients[0]};
  };
}

std::function<Tensor(const Tensor&)> grad(std::function<Tensor(const Tensor&)> function) {
  return [both = valueAndGrad(std::move(function))](const Tensor& x) { return both(x).gradient; };
}

}  // namespace lamina
