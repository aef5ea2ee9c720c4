// Reductions that are made of others.
#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/layout.hpp>
#include <lamina/core/ops/reduction.hpp>
#include <lamina/core/ops/scan.hpp>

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

Tensor cumprod(const Tensor& x, int axis) {
  const Tensor factors = moveAxis(x * 1, axis, 0);
  const Tensor ones = cast(Tensor::full(factors.shape().slice(1), 1), factors.dtype());
  const auto step = [](const ScanValues& now) {
    const Tensor product = now.carries[0] * now.items[0];
    return ScanValues{{product}, {product}};
  };
  return moveAxis(scan(step, {{ones}, {factors}}).items[0], 0, axis);
}

}  // namespace lamina::ops
