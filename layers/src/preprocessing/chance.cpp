#include "preprocessing/chance.hpp"

#include <lamina/core/ops.hpp>

namespace lamina::detail {

// By the method of Marsaglia and Tsang, for alpha + 1. It accepts 95% of its tries, so all of these fail once in 10^10.
// The logarithm keeps the draws for a tiny alpha from underflowing.
Tensor Chance::logGamma(const Shape& shape, const Tensor& alpha) {
  const Shape tries = shape + Shape{8};
  const Tensor mode = alpha + 2.0F / 3;
  const Tensor x = normal(tries);
  const Tensor logCube = 3 * ops::log(ops::maximum(1 + x * ops::rsqrt(9 * mode), 1e-10F));
  const Tensor accepts = ops::less(ops::log(1 - uniform(tries)), x * x / 2 + mode * (1 - ops::exp(logCube) + logCube));
  const Tensor first = ops::squeeze(ops::takeAlongAxis(logCube, ops::argmax(accepts, -1, true)), -1);
  return ops::log(mode) + first + ops::log(1 - uniform(shape)) / alpha;
}

Tensor Chance::beta(const Shape& shape, const Tensor& alpha) {
  const Tensor first = logGamma(shape, alpha);
  return ops::sigmoid(first - logGamma(shape, alpha));
}

Tensor Chance::dirichlet(Dim count, const Tensor& alpha) { return ops::softmax(logGamma({count}, alpha)); }

Tensor Chance::permutation(Dim count) { return ops::argsort(uniform({count})); }

}  // namespace lamina::detail
