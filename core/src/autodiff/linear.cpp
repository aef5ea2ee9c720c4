// The gradients of products and windows are products and windows again, so most run on the forward kernels.
#include <lamina/core/error.hpp>

#include "autodiff/rules.hpp"
#include "core/outer_products.hpp"
#include "ir/lists.hpp"
#include "ops/composites.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::detail {

using namespace ops;

namespace {

Tensor transposed(const Tensor& matrices) { return moveAxis(matrices, -1, -2); }

/// Negative padding crops. This does that to x, and takes it out of the window.
Tensor withoutNegativePadding(const Tensor& x, op::Window& window) {
  std::vector<Margin> cuts(1);
  for (op::WindowAxis& along : window) {
    Margin& padding = along.padding;
    cuts.push_back({std::max(-padding.before, 0), std::max(-padding.after, 0)});
    padding = {std::max(padding.before, 0), std::max(padding.after, 0)};
  }
  if (std::ranges::count(cuts, Margin{}) == std::ssize(cuts)) return x;
  // Padding comes first where both apply, as a crop may reach past the input into the padding on the other side.
  std::vector<Margin> margins;
  for (op::WindowAxis& along : window) margins.push_back(std::exchange(along.padding, {}));
  return crop(spatialPadding(x, margins), cuts);
}

Tensor convolve(const Tensor& x, const Tensor& kernel, op::Window window, bool usesCudnn = true) {
  const Tensor input = withoutNegativePadding(x, window);
  const Shape shape = windowedShape(input.shape(), window).with(-1, kernel.shape().back());
  return apply(op::Conv{.window = window, .isGradient = true, .usesCudnn = usesCudnn}, {input, kernel}, {shape});
}

/// Inserts the stride's zeros, and convolves with the mirrored kernel.
Tensor mirroredInputGradient(const Shape& input, const Tensor& kernel, Tensor cotangent, op::Window window,
                             bool usesCudnn) {
  const Shape sizes = kernel.shape().slice(0, -2);
  const Dim groups = input.back() / kernel.shape()[-2];
  const Dim groupFilters = kernel.shape().back() / groups;
  const Tensor taps = flip(reshape(kernel, {sizes.product(), kernel.shape()[-2], groups, groupFilters}), 0);
  for (int axis = 1; axis <= std::ssize(window); ++axis) {
    op::WindowAxis& along = window[axis - 1];
    const std::int64_t length = (cotangent.shape()[axis].value() - 1) * along.stride + 1;
    cotangent = spread(cotangent, axis, length, 0, std::exchange(along.stride, 1));
    along.padding = {paddingAmount(along.extent() - 1 - along.padding.before),
                     paddingAmount(input[axis].value() + along.padding.before - length)};
  }
  return convolve(cotangent, reshape(transpose(taps, {0, 3, 2, 1}), sizes + Shape{groupFilters, input.back()}), window,
                  usesCudnn);
}

}  // namespace

Tensors define(const op::WindowGradient& op, const Tensors& operands) {
  const Shape& input = op.input;
  if (operands.size() > 1) return {mirroredInputGradient(input, operands[1], operands[0], op.window, op.usesCudnn)};
  Shape sizes;
  for (const op::WindowAxis& along : op.window) sizes.append(along.size);
  const Tensor populations =
      convolve(Tensor::full(input.with(0, 1).with(-1, 1), 1), Tensor::full(sizes + Shape{1, 1}, 1), op.window);
  return {mirroredInputGradient(input, Tensor::full(sizes + Shape{1, input.back()}, 1), operands[0] / populations,
                                op.window, op.usesCudnn)};
}

Tensor convInputGradient(const Shape& input, const Tensor& kernel, const Tensor& cotangent, op::Window window,
                         bool usesCudnn) {
  // A stride's zeros are not worth inserting, and a depthwise convolution has no transposed form.
  const bool isDepthwise = kernel.shape()[-2] == 1 && kernel.shape().back() == input.back() && input.back() != 1;
  if (isDepthwise && std::ranges::any_of(window, [](const op::WindowAxis& along) { return along.stride > 1; })) {
    return applyComposite(op::WindowGradient{std::move(window), input, usesCudnn}, {cotangent, kernel})[0];
  }
  // The transposed convolution has neither groups nor Winograd's method, which repays the mirroring on many pixels.
  const auto suitsWinograd = [](const op::WindowAxis& along) { return along.size == 3 && along.stride == 1; };
  const bool isLarge = input.slice(0, -1).product().valueOr(0) >= 1024;
  if (input.back() != kernel.shape()[-2] || (isLarge && std::ranges::all_of(window, suitsWinograd))) {
    return mirroredInputGradient(input, kernel, cotangent, std::move(window), usesCudnn);
  }
  for (int axis = 1; axis <= std::ssize(window); ++axis) {
    op::WindowAxis& along = window[axis - 1];
    const Dim full = (cotangent.shape()[axis] - 1) * along.stride + along.extent();
    along.padding.after = paddingAmount((full - along.padding.before - input[axis]).value());
  }
  return apply(op::ConvTranspose{.window = window, .usesCudnn = usesCudnn}, {cotangent, kernel}, {input});
}

Tensor convKernelGradient(const Tensor& input, const Shape& kernel, const Tensor& cotangent, op::Window window,
                          bool usesCudnn) {
  if (cotangent.shape().product() == 0) return Tensor::zeros(kernel);
  const Tensor cropped = withoutNegativePadding(input, window);
  return apply(op::KernelGradient{window, kernel[-2].value(), usesCudnn}, {cropped, cotangent}, {kernel});
}

Gradients differentiate(const op::MatMul&, const Backward& node) {
  const Tensor& left = node.operands[0];
  const Tensor& right = node.operands[1];
  const Tensor& g = node.cotangent();
  const Tensor ofLeft = sumTo(matmul(g, transposed(right)), left.shape());
  if (right.rank() > 2) return {ofLeft, sumTo(matmul(transposed(left), g), right.shape())};
  const auto rowsOf = [](const Tensor& x) { return reshape(x, {x.shape().slice(0, -1).product(), x.shape().back()}); };
  return {ofLeft, OuterProducts{rowsOf(left), rowsOf(g)}.sum()};
}

Gradients differentiate(const op::Attention& op, const Backward& node) {
  const Tensors gradients = applyComposite(op::AttentionGradient{op}, joined(node.operands, {node.cotangent()}));
  return {gradients.begin(), gradients.end()};
}

Gradients differentiate(const op::Conv& op, const Backward& node) {
  const Tensor& input = node.operands[0];
  const Tensor& kernel = node.operands[1];
  return {convInputGradient(input.shape(), kernel, node.cotangent(), op.window),
          convKernelGradient(input, kernel.shape(), node.cotangent(), op.window)};
}

Gradients differentiate(const op::ConvTranspose& op, const Backward& node) {
  const Tensor& kernel = node.operands[1];
  return {convolve(node.cotangent(), kernel, op.window),
          convKernelGradient(node.cotangent(), kernel.shape(), node.operands[0], op.window)};
}

Gradients differentiate(const op::KernelGradient& op, const Backward& node) {
  const Tensor& input = node.operands[0];
  return {convInputGradient(input.shape(), node.cotangent(), node.operands[1], op.window),
          convolve(input, node.cotangent(), op.window)};
}

Gradients differentiate(const op::Pool& op, const Backward& node) {
  const Tensor& x = node.operands[0];
  if (op.kind == op::Pool::Kind::Average)
    return {applyComposite(op::WindowGradient{op.window, x.shape()}, {node.cotangent()})[0]};
  return {apply(op::MaxPoolGradient{op.window}, {x, node.result(), node.cotangent()}, x.type())};
}

Gradients differentiate(const op::MaxPoolGradient&, const Backward& node) {
  if (node.wanted[2]) throw ValueError("lamina does not support second derivatives of max pooling");
  return {};
}

}  // namespace lamina::detail
