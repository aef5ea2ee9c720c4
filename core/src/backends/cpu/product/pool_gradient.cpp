#include "backends/cpu/product/geometry.hpp"
#include "backends/cpu/simd/routines.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

Kernel prepare(const op::MaxPoolGradient& op, const Signature& signature) {
  const Shape& shape = signature.operands[0].shape;
  const StagedInput input(shape);
  const std::int64_t samples = shape[0].value();
  const std::int64_t sampleSize = shape.slice(1).elementCount();
  const std::int64_t channels = shape.back().value();
  return {[=, route = simd::windows().routeToMaxima, grid = windowGrid(op.window, input, signature.operands[1].shape),
           taps = tapOffsets(op.window, input)](const Launch& launch) {
    // Windows may overlap, so a sample belongs to one thread.
    launch.pool->forEach(samples, sampleSize, [&](std::int64_t sample) {
      std::fill_n(launch.result() + sample * sampleSize, sampleSize, 0.0F);
      const std::int64_t end = (sample + 1) * (grid.size() / samples);
      for (std::int64_t first = sample * (grid.size() / samples); first < end; first += PixelGrid::blockSize) {
        const int count = static_cast<int>(std::min<std::int64_t>(PixelGrid::blockSize, end - first));
        PixelGrid::Offsets offsets;
        grid.locate(first, count, offsets);
        route({launch.operand(0), offsets.input.data(), offsets.output.data(), count, taps, channels},
              launch.operand(1), launch.operand(2), launch.result());
      }
    });
  }};
}

}  // namespace lamina::detail::cpu
