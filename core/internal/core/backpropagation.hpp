// Reverse mode inside a trace: the gradients are more nodes of the same graph.
#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>
#include <vector>

namespace lamina::detail {

/// Nothing stands for zeros that need not be computed.
using Gradients = std::vector<std::optional<Tensor>>;

/// The gradient for each of the `inputs`, which are inputs of one trace, given a cotangent for each output.
Gradients backpropagate(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs);

/// What a traced tensor is the softmax of, along its last axis, if it is one. The same for a sigmoid.
std::optional<Tensor> logitsOfSoftmax(const Tensor& probabilities);
std::optional<Tensor> logitsOfSigmoid(const Tensor& probabilities);

}  // namespace lamina::detail
