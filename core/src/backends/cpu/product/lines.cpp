#include "backends/cpu/product/lines.hpp"

#include <algorithm>
#include <ranges>

namespace lamina::detail::cpu {

Lines::Lines(const op::Window& window, const Shape& input, const Shape& output) : channels_(output.back().value()) {
  const int missing = static_cast<int>(axes_.size() - window.size());
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    axes_[missing + axis] = {window[axis], input[axis + 1].value(), output[axis + 1].value()};
  }
  std::int64_t inputStep = channels_;
  std::int64_t weightStep = channels_;
  for (auto& axis : std::views::reverse(axes_)) {
    axis.inputStep = std::exchange(inputStep, inputStep * axis.inputSize);
    axis.weightStep = std::exchange(weightStep, (Dim(weightStep) * axis.window.size).value());
  }
  sampleSize_ = inputStep;
  runsPerLine_ = divideRoundingUp(axes_[2].outputSize, longestRun);
  runs_ = output.slice(0, -2).elementCount() * runsPerLine_;
  runCost_ = std::min(longestRun, axes_[2].outputSize) * (weightStep / 8 + 1);
}

Lines::Run Lines::runAt(std::int64_t index, const float* input, const float* weights) const {
  const std::int64_t number = index / runsPerLine_;
  const std::int64_t plane = number / axes_[1].outputSize;
  const Axis& last = axes_[2];
  Run run{{input + plane / axes_[0].outputSize * sampleSize_,
           weights,
           {},
           {},
           last.window,
           last.inputSize,
           channels_,
           index % runsPerLine_ * longestRun,
           std::min((index % runsPerLine_ + 1) * longestRun, last.outputSize),
           {nullptr}},
          number * last.outputSize * channels_};
  run.line.planes = axes_[0].reach(plane % axes_[0].outputSize, run.line);
  run.line.rows = axes_[1].reach(number % axes_[1].outputSize, run.line);
  return run;
}

simd::Line::Reach Lines::Axis::reach(std::int64_t position, simd::Line& line) const {
  const std::int64_t start = position * window.stride - window.padding.before;
  const simd::Interval inside = simd::stepsInside(start, window.dilation, window.size, inputSize);
  if (inside.first == inside.last) return {.count = 0};
  line.input += (start + std::int64_t{inside.first} * window.dilation) * inputStep;
  if (line.weights != nullptr) line.weights += inside.first * weightStep;
  return {inside.last - inside.first, window.dilation * inputStep, weightStep};
}

}  // namespace lamina::detail::cpu
