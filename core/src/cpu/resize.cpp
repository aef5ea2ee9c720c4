// Each output position along the axis is a weighted sum of a few input positions, which are tabulated once.
#include "cpu/kernel.hpp"
#include "cpu/simd/routines.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace lamina::detail::cpu {
namespace {

/// How many input positions reach one output.
int tapCount(Interpolation interpolation) {
  switch (interpolation) {
    case Interpolation::Nearest: return 1;
    case Interpolation::Bilinear: return 2;
    case Interpolation::Bicubic: return 4;
    case Interpolation::Lanczos3: return 6;
    case Interpolation::Lanczos5: break;
  }
  return 10;
}

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

double filterWeight(Interpolation interpolation, double distance) {
  if (interpolation == Interpolation::Bilinear) return 1 - distance;
  if (interpolation == Interpolation::Bicubic) {  // Keys' cubic with a = -1/2
    if (distance <= 1) return (1.5 * distance - 2.5) * distance * distance + 1;
    return ((-0.5 * distance + 2.5) * distance - 4) * distance + 2;
  }
  return sinc(distance) * sinc(2 * distance / tapCount(interpolation));
}

/// Fills in the input positions and weights for one output position. The position is found in float32, as TensorFlow
/// finds it, since a tie that rounded the other way would pick another pixel.
void sample(const op::Resize& op, std::int64_t inputSize, std::int64_t position, std::span<std::int64_t> sources,
            std::span<float> weights) {
  const float scale = static_cast<float>(inputSize) / static_cast<float>(op.size.value());
  const float half = op.halfPixelCenters ? 0.5F : 0;
  const float centre = (static_cast<float>(position) + half) * scale;
  if (op.interpolation == Interpolation::Nearest) {
    sources[0] = std::min(static_cast<std::int64_t>(centre), inputSize - 1);
    weights[0] = 1;
    return;
  }
  const float below = std::floor(centre - half);
  double fraction = centre - half - below;
  if (op.interpolation == Interpolation::Bicubic) fraction = std::rint(fraction * 1024) / 1024;  // TensorFlow's table
  for (int tap = 0; tap < std::ssize(sources); ++tap) {
    const std::int64_t step = tap + 1 - std::ssize(sources) / 2;
    const std::int64_t source = static_cast<std::int64_t>(below) + step;
    sources[tap] = std::clamp<std::int64_t>(source, 0, inputSize - 1);
    const double weight = filterWeight(op.interpolation, std::abs(static_cast<double>(step) - fraction));
    weights[tap] = source == sources[tap] ? static_cast<float>(weight) : 0;
  }
  const float total = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= total;
}

}  // namespace

Kernel prepare(const op::Resize& op, const Signature& signature) {
  const Shape& input = signature.operands[0].shape;
  const std::int64_t outer = input.slice(0, op.axis).elementCount();
  const std::int64_t inner = input.slice(op.axis + 1).elementCount();
  const std::int64_t from = input[op.axis].value();
  const std::int64_t to = op.size.value();
  const int taps = tapCount(op.interpolation);

  std::vector<std::int64_t> sources(to * taps);
  std::vector<float> weights(to * taps);
  for (std::int64_t position = 0; position < to; ++position) {
    sample(op, from, position, std::span(sources).subspan(position * taps, taps),
           std::span(weights).subspan(position * taps, taps));
  }
  for (std::int64_t& source : sources) source *= inner;

  return {[=, blend = simd::windows().blend](const Launch& launch) {
    launch.pool->forEach(outer * to, inner * taps / 4, [&](std::int64_t row) {
      const std::int64_t first = row % to * taps;
      blend(launch.operand(0) + row / to * from * inner, std::span(sources).subspan(first, taps), &weights[first],
            launch.result() + row * inner, inner);
    });
  }};
}

}  // namespace lamina::detail::cpu
