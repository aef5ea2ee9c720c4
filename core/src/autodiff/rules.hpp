// Each op's derivative, written in ops. So a gradient has gradients in turn.
#pragma once

#include <lamina/core/ops.hpp>

#include "core/backpropagation.hpp"
#include "ir/graph.hpp"

namespace lamina::detail {

/// One node, as the backward pass meets it.
struct Backward {
  Tensors operands;
  Tensor result;
  Tensor cotangent;
  std::vector<bool> wanted;  ///< For each operand. A rule may give others too: what nothing reads is never computed
};

Gradients differentiate(const op::Unary& op, const Backward& node);
Gradients differentiate(const op::Binary& op, const Backward& node);
Gradients differentiate(const op::Select& op, const Backward& node);
Gradients differentiate(const op::Reshape& op, const Backward& node);
Gradients differentiate(const op::Transpose& op, const Backward& node);
Gradients differentiate(const op::Broadcast& op, const Backward& node);
Gradients differentiate(const op::Slice& op, const Backward& node);
Gradients differentiate(const op::Gather& op, const Backward& node);
Gradients differentiate(const op::ScatterAdd& op, const Backward& node);
Gradients differentiate(const op::Concat& op, const Backward& node);
Gradients differentiate(const op::Pad& op, const Backward& node);
Gradients differentiate(const op::Resize& op, const Backward& node);
Gradients differentiate(const op::Reduce& op, const Backward& node);
Gradients differentiate(const op::Softmax& op, const Backward& node);
Gradients differentiate(const op::CumSum& op, const Backward& node);
Gradients differentiate(const op::Sort& op, const Backward& node);
Gradients differentiate(const op::MatMul& op, const Backward& node);
Gradients differentiate(const op::Conv& op, const Backward& node);
Gradients differentiate(const op::ConvTranspose& op, const Backward& node);
Gradients differentiate(const op::KernelGradient& op, const Backward& node);
Gradients differentiate(const op::Pool& op, const Backward& node);
Gradients differentiate(const op::MaxPoolGradient& op, const Backward& node);
Gradients differentiate(const op::Scan& op, const Backward& node);

/// Undoes broadcasting from `shape`, by adding up the copies.
Tensor sumTo(const Tensor& x, const Shape& shape);

/// Undoes slicing: zeros, with `size` slices along an axis, and those of x at `start`, `start + step` and so on.
Tensor spread(const Tensor& x, int axis, std::int64_t size, std::int64_t start, std::int64_t step);

/// Cuts a margin off each end of each axis.
Tensor crop(const Tensor& x, const std::vector<Margin>& margins);

// The two halves of a convolution's gradient, with channels last.
Tensor convInputGradient(const Shape& input, const Tensor& kernel, const Tensor& cotangent, op::Window window);
Tensor convKernelGradient(const Tensor& input, const Shape& kernel, const Tensor& cotangent, op::Window window);

}  // namespace lamina::detail
