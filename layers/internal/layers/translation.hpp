#pragma once

#include "layers/function.hpp"

namespace lamina::detail {

/// What a C++ function of ops computes, for inputs of these types and any sizes in the place of None. Throws an Error,
/// with the cause, if it cannot be sure of that.
Function translateToFunction(const std::function<Tensors(const Tensors&)>& function,
                             const std::vector<TensorType>& inputs);

}  // namespace lamina::detail
