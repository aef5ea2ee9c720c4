#pragma once

#include "backends/cpu/kernel.hpp"

namespace lamina::detail::cpu {

/// A convolution with one input and one output channel in each group.
Kernel depthwiseKernel(const native::Conv& op, const Signature& signature);

}  // namespace lamina::detail::cpu
