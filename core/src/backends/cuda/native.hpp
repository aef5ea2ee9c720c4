// The ops that the GPU's passes make.
#pragma once

#include "backends/cuda/kernels/windows.hpp"
#include "ir/formula.hpp"

namespace lamina::detail::cuda::native {

/// A MatMul that reads the transposes of its operands' matrices where they lie.
struct Product {
  static constexpr std::string_view name = op::MatMul::name;
  std::array<bool, 2> isTransposed{};
  bool mayRound = false;
};

/// Conv, ConvTranspose or KernelGradient, with weights whose filters are their first axis.
struct Convolution {
  static constexpr std::string_view name = op::Conv::name;
  kernels::Convolution::Gives gives{};
  op::Window window{};
  bool usesCudnn = true;
  bool mayRound = false;
};

using Op = std::variant<FusedFormula, Product, Convolution>;

}  // namespace lamina::detail::cuda::native
