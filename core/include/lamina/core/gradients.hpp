// Derivatives of functions that are made of ops. The function is traced, so it cannot read its arguments' values.
#pragma once

#include <lamina/core/tensor.hpp>

#include <functional>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What `vjp` gives: the outputs, and a gradient for each input.
struct ValuesAndGradients {
  Tensors values;
  Tensors gradients;
};

/// What the function from `valueAndGrad` gives.
struct ValueAndGradient {
  Tensor value;
  Tensor gradient;
};

/// The outputs of `function` at the float32 `inputs`, and for each input, the gradient of the sum of every output
/// times its cotangent. An input that no output depends on gets zeros.
ValuesAndGradients vjp(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs,
                       const Tensors& cotangents);

/// For a function that gives a scalar: one that gives that scalar and its gradient.
std::function<ValueAndGradient(const Tensor&)> valueAndGrad(std::function<Tensor(const Tensor&)> function);

/// For a function that gives a scalar: one that gives its gradient. It can be traced and differentiated in turn.
std::function<Tensor(const Tensor&)> grad(std::function<Tensor(const Tensor&)> function);

}  // namespace lamina
LAMINA_END_PUBLIC
