// The gradients of pools and of strided depthwise convolutions: each cotangent is spread over its window.
#include "backends/cpu/product/lines.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

class Spreader {
 public:
  struct Sources {
    const float* cotangents;
    const float* weights = nullptr;
    // For a max pool.
    const float* input = nullptr;
    const float* maxima = nullptr;
  };

  Spreader(const op::Window& window, const Shape& input, const Shape& output)
      : lines_(window, input, output), samples_(input[0].value()) {}

  void operator()(const Launch& launch, const Sources& sources) const {
    // Windows may overlap, so a sample belongs to one thread.
    const std::int64_t runs = lines_.runs() / samples_;
    launch.pool->forEach(samples_, runs * lines_.runCost(), [&](std::int64_t sample) {
      const float* const input = sources.input != nullptr ? sources.input : launch.result();
      float* zeroed = launch.result() + sample * lines_.sampleSize();
      float* const end = zeroed + lines_.sampleSize();
      for (std::int64_t index = sample * runs; index < (sample + 1) * runs; ++index) {
        const auto [line, start] = lines_.runAt(index, input, sources.weights);
        if (line.planes.count == 0 || line.rows.count == 0) continue;
        float* const gradient = launch.result() + (line.input - input);
        // The zeros are written just ahead, so that they are still in cache.
        float* const reached = gradient + (line.planes.count - 1) * line.planes.inputStep +
                               (line.rows.count - 1) * line.rows.inputStep + line.inputWidth * line.channels;
        if (reached > zeroed) std::fill(std::exchange(zeroed, reached), reached, 0.0F);
        spread_(
            {line, gradient, sources.cotangents + start, sources.maxima != nullptr ? sources.maxima + start : nullptr});
      }
      std::fill(zeroed, end, 0.0F);
    });
  }

 private:
  decltype(simd::Windows::spread) spread_ = simd::windows().spread;
  Lines lines_;
  std::int64_t samples_;
};

}  // namespace

Kernel prepare(const op::MaxPoolGradient& op, const Signature& signature) {
  return {[spread = Spreader(op.window, signature.result.shape, signature.operands[1].shape)](const Launch& launch) {
    spread(launch, {.cotangents = launch.operand(2), .input = launch.operand(0), .maxima = launch.operand(1)});
  }};
}

Kernel prepare(const op::WindowGradient& op, const Signature& signature) {
  return {[spread = Spreader(op.window, op.input, signature.operands[0].shape),
           hasKernel = signature.operands.size() > 1](const Launch& launch) {
    spread(launch, {launch.operand(0), hasKernel ? launch.operand(1) : nullptr});
  }};
}

}  // namespace lamina::detail::cpu
