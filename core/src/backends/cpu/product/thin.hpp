// Products with a side of at most four, which would leave most lanes of the usual kernel idle, or not repay its
// packing.
#pragma once

#include "backends/cpu/product/product.hpp"

#include <optional>

namespace lamina::detail::cpu {

/// Such a product takes and gives only plain floats.
inline bool hasFewColumns(const Signature& signature) { return signature.result.shape.back().value() <= 8; }

// Each gives nothing where the usual kernel is better.

/// As `productKernel`.
std::optional<Kernel> fewColumnsKernel(const StagedInput& input, const std::vector<Product>& products,
                                       const native::Epilogue& epilogue, const Signature& signature);

/// For a few rows and one large matrix that changes from run to run, which it reads where it lies.
std::optional<Kernel> fewRowsKernel(const Product& product, const native::Epilogue& epilogue,
                                    const Signature& signature);

std::optional<Kernel> fewFiltersKernel(const op::KernelGradient& op, const Signature& signature);

}  // namespace lamina::detail::cpu
