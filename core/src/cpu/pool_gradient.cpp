#include "cpu/geometry.hpp"

#include <algorithm>
#include <span>

namespace lamina::detail::cpu {
namespace {

constexpr std::int64_t channelBlock = 64;

/// Adds each channel's cotangent to the first of the taps that holds its maximum.
void route(const float* input, const float* maxima, const float* cotangent, std::span<const std::int64_t> taps,
           std::int64_t count, float* gradient) {
  std::array<float, channelBlock> unplaced;
  std::copy_n(cotangent, count, unplaced.begin());
  for (const std::int64_t tap : taps) {
    for (std::int64_t channel = 0; channel < count; ++channel) {
      const float left = unplaced[channel];
      const float share = input[tap + channel] == maxima[channel] ? left : 0.0F;
      gradient[tap + channel] += share;
      unplaced[channel] = left - share;
    }
  }
}

}  // namespace

Kernel prepare(const op::MaxPoolGradient& op, const Signature& signature) {
  const Shape& shape = signature.operands[0].shape;
  const PaddedInput input(shape);
  const std::int64_t samples = shape[0].value();
  const std::int64_t sampleSize = shape.slice(1).elementCount();
  const std::int64_t channels = shape.back().value();
  return {[=, grid = windowGrid(op.window, input, signature.operands[1].shape),
           taps = tapOffsets(op.window, input)](const Launch& launch) {
    // Windows may overlap, so a sample belongs to one thread.
    launch.pool->forEach(samples, sampleSize, [&](std::int64_t sample) {
      std::fill_n(launch.result() + sample * sampleSize, sampleSize, 0.0F);
      const std::int64_t end = (sample + 1) * (grid.size() / samples);
      for (std::int64_t first = sample * (grid.size() / samples); first < end; first += PixelGrid::blockSize) {
        const int count = static_cast<int>(std::min<std::int64_t>(PixelGrid::blockSize, end - first));
        PixelGrid::Offsets offsets;
        grid.locate(first, count, offsets);
        for (int pixel = 0; pixel < count; ++pixel) {
          for (std::int64_t channel = 0; channel < channels; channel += channelBlock) {
            const std::int64_t window = offsets.input[pixel] + channel;
            const std::int64_t pooled = offsets.output[pixel] + channel;
            route(launch.operand(0) + window, launch.operand(1) + pooled, launch.operand(2) + pooled, taps,
                  std::min(channelBlock, channels - channel), launch.result() + window);
          }
        }
      }
    });
  }};
}

}  // namespace lamina::detail::cpu
