// The one matrix product behind Dense layers and convolutions. Its left matrix is never built: each row is read in
// place, as segments of the input.
#pragma once

#include "backends/cpu/product/geometry.hpp"
#include "backends/cpu/product/packing.hpp"

#include <vector>

namespace lamina::detail::cpu {

/// output[pixel][column] = the sum, over segments and along them, of input * weight.
struct Product {
  PixelGrid pixels{};
  std::vector<std::int64_t> segments{};  ///< Where each starts, from a pixel's input offset
  std::int64_t outputStart = 0;
  WeightMatrix weights{};
};

/// Computes products that together write every element of the result once. With `isPacked`, the weights operand is
/// in panels already.
Kernel productKernel(StagedInput input, std::vector<Product> products, const native::Epilogue& epilogue,
                     const Signature& signature, bool isPacked = false);

}  // namespace lamina::detail::cpu
