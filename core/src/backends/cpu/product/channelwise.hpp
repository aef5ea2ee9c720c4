#pragma once

#include "backends/cpu/kernel.hpp"

namespace lamina::detail::cpu {

/// Whether a convolution has several groups, with one input and one output channel in each.
bool isDepthwise(const Signature& signature);

Kernel depthwiseKernel(const native::Conv& op, const Signature& signature);

}  // namespace lamina::detail::cpu
