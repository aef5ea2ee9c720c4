#pragma once

#include "backends/cpu/kernel.hpp"

namespace lamina::detail::cpu {

/// The kernel of a formula with one step, which reads all the operands.
Kernel formulaKernel(const native::Formula::Function& function, const Signature& signature);

}  // namespace lamina::detail::cpu
