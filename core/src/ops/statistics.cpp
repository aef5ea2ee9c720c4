// Reductions that are made of others.
#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/layout.hpp>
#include <lamina/core/ops/reduction.hpp>

#include <limits>

namespace lamina::ops {

Tensor variance(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return mean(square(x - mean(x, axes, true)), axes, keepDims);
}

Tensor logSumExp(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  const Tensor largest = stopGradient(max(cast(x, DType::Float32), axes, true));
  const Tensor shift = where(less(abs(largest), std::numeric_limits<float>::infinity()), largest, 0.0F);
  const Tensor logarithm = log(sum(exp(x - shift), axes, keepDims));
  return logarithm + (keepDims ? shift : sum(shift, axes));
}

}  // namespace lamina::ops
