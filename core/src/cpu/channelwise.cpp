// Windows that keep the channels apart, so that vectors run across them: depthwise convolution and pooling.
#include "cpu/channelwise.hpp"

#include "cpu/epilogue.hpp"

#include <algorithm>
#include <limits>

namespace lamina::detail::cpu {
namespace {

/// Calls `work(launch, block, offsets, firstPixel)` for each block of output pixels.
template <class Work>
Kernel windowKernel(const op::Window& window, float paddingValue, const Signature& signature, Work work) {
  const PaddedInput input(signature.operands[0].shape, window, paddingValue);
  const std::int64_t channels = signature.result.shape.back().value();
  auto run = [input, channels, work, grid = windowGrid(window, input, signature.result.shape),
              taps = tapOffsets(window, input)](const Launch& launch) {
    constexpr std::int64_t blockSize = PixelGrid::blockSize;
    const float* source = input.read(launch);
    const std::int64_t cost = blockSize * std::ssize(taps) * divideRoundingUp(channels, 8);
    launch.pool->forEach(divideRoundingUp(grid.size(), blockSize), cost, [&](std::int64_t block) {
      const std::int64_t first = block * blockSize;
      const int count = static_cast<int>(std::min(blockSize, grid.size() - first));
      PixelGrid::Offsets offsets;
      grid.locate(first, count, offsets);
      work(launch, {source, offsets.input.data(), offsets.output.data(), count, taps, channels}, offsets, first);
    });
  };
  return {std::move(run), input.scratchBytes()};
}

/// For each pixel of one sample, how many elements of its window are not padding.
std::vector<float> windowPopulations(const op::Window& window, const Shape& input, const Shape& output) {
  std::vector<float> populations{1};
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    const op::WindowAxis& along = window[axis];
    std::vector<float> inner;
    for (const float outer : populations) {
      for (std::int64_t position = 0; position < output[axis + 1].value(); ++position) {
        const std::int64_t start = position * along.stride - along.padding.before;
        const std::int64_t end = std::min(start + along.size, input[axis + 1].value());
        inner.push_back(outer * static_cast<float>(end - std::max<std::int64_t>(start, 0)));
      }
    }
    populations = std::move(inner);
  }
  return populations;
}

}  // namespace

Kernel depthwiseKernel(const op::Conv& op, const Signature& signature) {
  return windowKernel(
      op.window, 0, signature,
      [epilogue = Epilogue(op.epilogue), scale = op.epilogue.scale, filter = simd::windows().depthwise](
          const Launch& launch, const simd::Pixels& block, const PixelGrid::Offsets& offsets, std::int64_t) {
        filter(block, launch.operand(1), scale ? scale->values().data() : nullptr, epilogue.destination(launch, 0, 0));
        epilogue.activate(launch.result(), offsets, block.count, block.channels);
      });
}

Kernel prepare(const op::Pool& op, const Signature& signature) {
  const simd::Windows routines = simd::windows();
  if (op.kind == op::Pool::Kind::Max) {
    return windowKernel(op.window, -std::numeric_limits<float>::infinity(), signature,
                        [routines](const Launch& launch, const simd::Pixels& block, const PixelGrid::Offsets&,
                                   std::int64_t) { routines.maximum(block, launch.result()); });
  }
  const std::vector<float> populations =
      windowPopulations(op.window, signature.operands[0].shape, signature.result.shape);
  return windowKernel(op.window, 0, signature,
                      [routines, populations](const Launch& launch, const simd::Pixels& block,
                                              const PixelGrid::Offsets&, std::int64_t first) {
                        std::array<float, PixelGrid::blockSize> divisors{};
                        for (int pixel = 0; pixel < block.count; ++pixel) {
                          divisors[pixel] = populations[(first + pixel) % std::ssize(populations)];
                        }
                        routines.average(block, divisors.data(), launch.result());
                      });
}

}  // namespace lamina::detail::cpu
