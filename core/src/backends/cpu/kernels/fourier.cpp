#include "backends/cpu/shares.hpp"
#include "backends/cpu/simd/routines.hpp"

#include <cmath>
#include <numbers>

namespace lamina::detail::cpu {
namespace {

/// Fours, and then primes.
std::vector<int> radicesOf(std::int64_t length) {
  std::vector<int> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int radix = 2; length > 1; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return radices;
}

}  // namespace

bool suits(const op::RealFourier& /*op*/, std::span<const TensorType> operands) {
  constexpr std::int64_t longest = 1 << 15;  // for the scratch memory, which has a vector for each element
  const std::int64_t length = operands[0].shape.back().value();
  return length % 2 == 0 && length <= longest &&
         std::ranges::all_of(radicesOf(length / 2), [](int radix) { return radix <= simd::Fourier::largestRadix; });
}

Kernel prepare(const op::RealFourier& /*op*/, const Signature& signature) {
  const simd::Fourier routines = simd::fourier();
  const std::int64_t rows = signature.operands[0].shape.slice(0, -1).elementCount();
  const std::int64_t length = signature.operands[0].shape.back().value();
  std::vector<float> rotations;
  for (std::int64_t step = 0; step < length; ++step) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(length);
    rotations.push_back(static_cast<float>(std::cos(angle)));
    rotations.push_back(2 * step == length ? 0 : static_cast<float>(std::sin(angle)));
  }
  const Shares shares(divideRoundingUp(rows, routines.lanes), 40 * length,
                      2 * (length + 2) * routines.lanes * std::int64_t{sizeof(float)});
  const auto run = [=, radices = radicesOf(length / 2)](const Launch& launch) {
    shares.run(launch, [&](std::int64_t first, std::int64_t last, std::byte* scratch) {
      for (std::int64_t row = first * routines.lanes; row < last * routines.lanes; row += routines.lanes) {
        const std::int64_t start = row * (length / 2 + 1);
        routines.transform({length, radices, rotations.data(), launch.operand(0) + row * length,
                            std::min<std::int64_t>(routines.lanes, rows - row), launch.result(0) + start,
                            launch.result(1) + start, reinterpret_cast<float*>(scratch)});
      }
    });
  };
  return {run, shares.scratchBytes()};
}

}  // namespace lamina::detail::cpu
