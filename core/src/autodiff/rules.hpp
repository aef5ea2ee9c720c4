// Each op's derivative, written in ops. So a gradient has gradients in turn.
#pragma once

#include <lamina/core/ops.hpp>

#include "core/backpropagation.hpp"
#include "ir/apply.hpp"

namespace lamina::detail {

/// One node, as the backward pass meets it.
struct Backward {
  Tensors operands;
  Tensors results;
  Gradients cotangents;      ///< For each result. At least one has one
  std::vector<bool> wanted;  ///< For each operand. A rule may give others too: what nothing reads is never computed

  // For an op with one result.
  const Tensor& result() const { return results[0]; }
  const Tensor& cotangent() const { return cotangents[0].value(); }

  /// Has the node keep more for its gradient, as `Graph::widen` does. Gives the new results.
  Tensors widen(Op op, const TensorTypes& moreTypes) const;
};

Gradients differentiate(const op::Unary& op, const Backward& node);
Gradients differentiate(const op::Binary& op, const Backward& node);
Gradients differentiate(const op::Select& op, const Backward& node);
Gradients differentiate(const op::Reshape& op, const Backward& node);
Gradients differentiate(const op::Transpose& op, const Backward& node);
Gradients differentiate(const op::Broadcast& op, const Backward& node);
Gradients differentiate(const op::Slice& op, const Backward& node);
Gradients differentiate(const op::Gather& op, const Backward& node);
Gradients differentiate(const op::Put& op, const Backward& node);
Gradients differentiate(const op::ScatterAdd& op, const Backward& node);
Gradients differentiate(const op::Concat& op, const Backward& node);
Gradients differentiate(const op::Pad& op, const Backward& node);
Gradients differentiate(const op::Resize& op, const Backward& node);
Gradients differentiate(const op::Reduce& op, const Backward& node);
Gradients differentiate(const op::Softmax& op, const Backward& node);
Gradients differentiate(const op::Normalization& op, const Backward& node);
Gradients differentiate(const op::CumSum& op, const Backward& node);
Gradients differentiate(const op::Sort& op, const Backward& node);
Gradients differentiate(const op::MatMul& op, const Backward& node);
Gradients differentiate(const op::Conv& op, const Backward& node);
Gradients differentiate(const op::ConvTranspose& op, const Backward& node);
Gradients differentiate(const op::KernelGradient& op, const Backward& node);
Gradients differentiate(const op::Pool& op, const Backward& node);
Gradients differentiate(const op::MaxPoolGradient& op, const Backward& node);
Gradients differentiate(const op::Scan& op, const Backward& node);
Gradients differentiate(const op::Attention& op, const Backward& node);

/// For a composite without a rule. Its node becomes a call to its definition, which keeps what that one's gradient
/// reads.
Gradients differentiateDefinition(const Op& op, const Backward& node);

/// Undoes broadcasting from `shape`, by adding up the copies.
Tensor sumTo(const Tensor& x, const Shape& shape);

/// Undoes slicing: zeros, with `size` slices along an axis, and those of x at `start`, `start + step` and so on.
Tensor spread(const Tensor& x, int axis, std::int64_t size, std::int64_t start, std::int64_t step);

/// Cuts a margin off each end of each axis.
Tensor crop(const Tensor& x, const std::vector<Margin>& margins);

// The two halves of a convolution's gradient, with channels last.
Tensor convInputGradient(const Shape& input, const Tensor& kernel, const Tensor& cotangent, op::Window window,
                         bool usesCudnn = true);
Tensor convKernelGradient(const Tensor& input, const Shape& kernel, const Tensor& cotangent, op::Window window,
                          bool usesCudnn = true);

}  // namespace lamina::detail
