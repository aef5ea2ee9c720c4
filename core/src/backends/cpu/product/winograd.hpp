#pragma once

#include "backends/cpu/kernel.hpp"

#include <optional>

namespace lamina::detail::cpu {

/// The side of the output tile with which Winograd's method is fastest, or nothing if it does not apply or pay.
std::optional<int> chooseWinogradTile(const native::Conv& op, const Signature& signature);

/// A 3×3 convolution with no strides or groups, in tiles of 2×2 or 4×4 outputs.
Kernel winogradKernel(const native::Conv& op, const Signature& signature, int tileSize);

}  // namespace lamina::detail::cpu
