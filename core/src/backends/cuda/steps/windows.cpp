#include "backends/cuda/steps/library_call.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cuda {
namespace {

kernels::Windows windowsOf(const op::Window& window, const Shape& input, const Shape& output) {
  kernels::Windows windows{input[0].value()};
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    const op::WindowAxis& along = window[axis];
    windows.axes.at(windows.axes.size() - window.size() + axis) = {
        input[axis + 1].value(), output[axis + 1].value(), along.size, along.stride,
        along.dilation,          along.padding.before};
  }
  return windows;
}

/// cuDNN pads both ends alike. Where that would not give the output's size, it works on a copy of the input's side that
/// has the rest of the padding in it. That is negative where a transposed convolution adds zeros.
struct Frame {
  Frame(op::Window uneven, const Shape& input, const Shape& output)
      : window(std::move(uneven)), shape(input), margins(input.rank()) {
    for (int axis = 1; axis <= std::ssize(window); ++axis) {
      op::WindowAxis& along = window[axis - 1];
      const auto [before, after] = along.padding;
      const std::int64_t slack = input[axis].value() + 2 * std::int64_t{before} - along.extent();
      if (before >= 0 && slack >= 0 && slack / along.stride + 1 == output[axis]) continue;
      margins[axis] = std::exchange(along.padding, {});
      shape[axis] = shape[axis] + before + after;
    }
  }

  bool isNeeded() const { return std::ranges::count(margins, Margin{}) != std::ssize(margins); }

  op::Pad opposite() const {
    op::Pad pad;
    for (const auto& [before, after] : margins) pad.margins.push_back({-before, -after});
    return pad;
  }

  op::Window window;
  Shape shape;
  std::vector<Margin> margins;
};

}  // namespace

Step prepare(const op::Pool& op, const Site& site) {
  const kernels::Windows windows = windowsOf(op.window, site.operand(0).shape, site.shape());
  return oneLaunch(kernels::Pool{windows, site.shape().back().value(), op.kind == op::Pool::Kind::Average}, site);
}

Step prepare(const op::MaxPoolGradient& op, const Site& site) {
  const kernels::Windows windows = windowsOf(op.window, site.shape(), site.operand(1).shape);
  return oneLaunch(kernels::MaxPoolGradient{windows, site.shape().back().value()}, site);
}

Step prepare(const native::Convolution& op, const Site& site) {
  using enum kernels::Convolution::Gives;
  const bool givesInput = op.gives == Input;
  const Shape& input = givesInput ? site.shape() : site.operand(0).shape;
  const Shape& weights = op.gives == Weights ? site.shape() : site.operand(1).shape;
  const Shape& output = op.gives == Output ? site.shape() : site.operand(givesInput ? 0 : 1).shape;
  const Frame frame(op.window, input, output);
  const kernels::Convolution kernel{op.gives,
                                    windowsOf(frame.window, frame.shape, output),
                                    input.back().value(),
                                    output.back().value(),
                                    (input.back() / weights.back()).value(),
                                    op.mayRound};
  const bool asksCudnn = op.usesCudnn && frame.shape.elementCount() > 0 && output.elementCount() > 0;

  Step step;
  const LibraryCall convolution(kernel, (givesInput ? frame.shape : site.shape()).elementCount(),
                                asksCudnn ? site.gpu.driver().routineFor(kernel) : nullptr, step);
  step.name = convolution.isPlain() ? "plain conv" : "cudnn";
  if (!frame.isNeeded()) {
    step.enqueue = [convolution](const Call& call) { convolution.enqueue(call, call.results[0], call.operands); };
    return step;
  }
  const std::int64_t framed = step.reserve(byteCount({frame.shape}));
  const kernels::Pad reframing =
      givesInput ? padding({frame.shape}, frame.opposite()) : padding({input}, {frame.margins});
  step.enqueue = [=, threads = (givesInput ? input : frame.shape).elementCount()](const Call& call) {
    std::byte* const copy = call.scratch + framed;
    if (givesInput) {
      convolution.enqueue(call, copy, call.operands);
      call.launch(reframing, threads, call.results[0], {copy});
    } else {
      call.launch(reframing, threads, copy, {call.operands[0]});
      convolution.enqueue(call, call.results[0], {copy, call.operands[1]});
    }
  };
  return step;
}

}  // namespace lamina::detail::cuda
