#pragma once

#include "backends/cpu/kernel.hpp"
#include "core/random.hpp"

namespace lamina::detail::cpu {

/// The numbers of an op::Random in one run, in any order.
class RandomNumbers {
 public:
  /// The op's own operands are `count` of the launch's, from number `first` on.
  RandomNumbers(const op::Random& op, const Launch& launch, std::size_t first, std::size_t count);

  float operator[](std::int64_t index) const { return unitInterval(randomBits(seed_, index)); }

 private:
  std::uint64_t seed_;
};

}  // namespace lamina::detail::cpu
