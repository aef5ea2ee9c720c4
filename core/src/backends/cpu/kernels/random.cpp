#include "backends/cpu/kernels/random.hpp"

namespace lamina::detail::cpu {

RandomNumbers::RandomNumbers(const op::Random& op, const Launch& launch, std::size_t first, std::size_t count) {
  const auto* key = launch.operand<std::int64_t>(first);
  seed_ = randomBits(randomBits(op.seed.value_or(key[0]), key[1]), op.stream);
  for (std::size_t loop = 1; loop < count; ++loop)
    seed_ = randomBits(seed_, *launch.operand<std::int32_t>(first + loop));
}

Kernel prepare(const op::Random& op, const Signature& signature) {
  return {[op, operands = signature.operands.size()](const Launch& launch) {
    const RandomNumbers numbers(op, launch, 0, operands);
    launch.pool->forEach(op.shape.elementCount(), 4,
                         [&](std::int64_t index) { launch.result()[index] = numbers[index]; });
  }};
}

}  // namespace lamina::detail::cpu
