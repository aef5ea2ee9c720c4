// Windows that keep the channels apart, so that vectors run across them: depthwise convolution and pooling.
#include "backends/cpu/product/channelwise.hpp"

#include "backends/cpu/product/epilogue.hpp"
#include "backends/cpu/product/lines.hpp"
#include "backends/cpu/product/packed_cache.hpp"

namespace lamina::detail::cpu {
namespace {

class LineKernel {
 public:
  using Routine = void (*)(const simd::Line&);

  LineKernel(Routine routine, const op::Window& window, const native::Epilogue& epilogue, const Signature& signature)
      : routine_(routine),
        epilogue_(epilogue, signature),
        lines_(window, signature.operands[0].shape, signature.result.shape) {}

  void operator()(const Launch& launch, const float* weights = nullptr) const {
    launch.pool->forEach(lines_.runs(), lines_.runCost(), [&](std::int64_t index) {
      auto [line, outputStart] = lines_.runAt(index, launch.operand(0), weights);
      line.destination = epilogue_.destination(launch, outputStart, 0);
      routine_(line);
      epilogue_.activate(line.destination.output, line.first * line.channels, (line.last - line.first) * line.channels);
    });
  }

 private:
  Routine routine_;
  Epilogue epilogue_;
  Lines lines_;
};

}  // namespace

bool isDepthwise(const Signature& signature) {
  const Shape& kernel = signature.operands[weightsOperand].shape;
  return kernel[-2] == 1 && kernel.back() != 1 && kernel.back() == signature.operands[0].shape.back();
}

Kernel depthwiseKernel(const native::Conv& op, const Signature& signature) {
  const LineKernel lines(simd::windows().depthwise, op.window, op.epilogue, signature);
  if (!op.epilogue.scale) {
    return {.run = [lines](const Launch& launch) { lines(launch, launch.operand(weightsOperand)); },
            .name = "depthwise"};
  }
  const Tensor& weights = *signature.constants[weightsOperand];
  const std::int64_t count = weights.shape().elementCount();
  const std::int64_t channels = weights.shape().back().value();
  const auto scaled = packShared(weights, op.epilogue.scale, {0, channels}, count * std::int64_t{sizeof(float)},
                                 [=](const float* plain, const float* scale, float* packed) {
                                   for (std::int64_t at = 0; at < count; ++at)
                                     packed[at] = plain[at] * scale[at % channels];
                                 });
  return {.run = [lines, scaled](const Launch& launch) { lines(launch, scaled.get()); },
          .packedOperands = {weightsOperand},
          .name = "depthwise"};
}

Kernel prepare(const op::Pool& op, const Signature& signature) {
  const simd::Windows routines = simd::windows();
  return {LineKernel(op.kind == op::Pool::Kind::Max ? routines.maximum : routines.average, op.window, {}, signature)};
}

}  // namespace lamina::detail::cpu
