// Windows that keep the channels apart, so that vectors run across them: depthwise convolution and pooling.
#include "backends/cpu/product/channelwise.hpp"

#include "backends/cpu/product/epilogue.hpp"
#include "backends/cpu/product/packed_cache.hpp"

#include <algorithm>
#include <ranges>

namespace lamina::detail::cpu {
namespace {

/// Works through the output line by line. Inputs of lower rank gain axes of size 1.
class LineKernel {
 public:
  using Routine = void (*)(const simd::Line&);

  LineKernel(Routine routine, const op::Window& window, const native::Epilogue& epilogue, const Signature& signature)
      : routine_(routine), epilogue_(epilogue, signature), channels_(signature.result.shape.back().value()) {
    const int missing = static_cast<int>(axes_.size() - window.size());
    for (int axis = 0; axis < std::ssize(window); ++axis) {
      axes_[missing + axis] = {window[axis], signature.operands[0].shape[axis + 1].value(),
                               signature.result.shape[axis + 1].value()};
    }
    std::int64_t inputStep = channels_;
    std::int64_t weightStep = channels_;
    for (auto& axis : std::views::reverse(axes_)) {
      axis.inputStep = std::exchange(inputStep, inputStep * axis.inputSize);
      axis.weightStep = std::exchange(weightStep, (Dim(weightStep) * axis.window.size).value());
    }
    sampleSize_ = inputStep;
    runsPerLine_ = divideRoundingUp(axes_[2].outputSize, longestRun);
    runs_ = signature.result.shape.slice(0, -2).elementCount() * runsPerLine_;
    runCost_ = std::min(longestRun, axes_[2].outputSize) * (weightStep / 8 + 1);
  }

  void operator()(const Launch& launch, const float* weights = nullptr) const {
    launch.pool->forEach(runs_, runCost_, [&](std::int64_t run) {
      const std::int64_t index = run / runsPerLine_;
      const std::int64_t plane = index / axes_[1].outputSize;
      const Axis& last = axes_[2];
      simd::Line line{launch.operand(0) + plane / axes_[0].outputSize * sampleSize_,
                      weights,
                      {},
                      {},
                      last.window,
                      last.inputSize,
                      channels_,
                      run % runsPerLine_ * longestRun,
                      std::min((run % runsPerLine_ + 1) * longestRun, last.outputSize),
                      epilogue_.destination(launch, index * last.outputSize * channels_, 0)};
      line.planes = axes_[0].reach(plane % axes_[0].outputSize, line);
      line.rows = axes_[1].reach(index % axes_[1].outputSize, line);
      routine_(line);
      epilogue_.activate(line.destination.output, line.first * channels_, (line.last - line.first) * channels_);
    });
  }

 private:
  static constexpr std::int64_t longestRun = 128;

  struct Axis {
    op::WindowAxis window{};
    std::int64_t inputSize = 1;
    std::int64_t outputSize = 1;
    std::int64_t inputStep = 0;
    std::int64_t weightStep = 0;

    /// Also moves the line's input and weights on to the first tap that is inside.
    simd::Line::Reach reach(std::int64_t position, simd::Line& line) const {
      const std::int64_t start = position * window.stride - window.padding.before;
      const simd::Interval inside = stepsInside(start, window.dilation, window.size, inputSize);
      if (inside.first == inside.last) return {.count = 0};
      line.input += (start + std::int64_t{inside.first} * window.dilation) * inputStep;
      if (line.weights != nullptr) line.weights += inside.first * weightStep;
      return {inside.last - inside.first, window.dilation * inputStep, weightStep};
    }
  };

  Routine routine_;
  Epilogue epilogue_;
  std::int64_t channels_;
  std::array<Axis, 3> axes_;
  std::int64_t sampleSize_;
  std::int64_t runsPerLine_;
  std::int64_t runs_;
  std::int64_t runCost_;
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
