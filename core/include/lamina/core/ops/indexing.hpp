// Operations that take or give positions.
#pragma once

#include <lamina/core/tensor.hpp>

namespace lamina::ops {

/// The slices of x along an axis at `indices`, whose shape takes that axis' place. A negative index counts from the
/// end, and one that is out of range throws ValueError as the op runs.
Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);

/// 0, 1, 2, ... as int32.
Tensor arange(Dim count);

/// Adds a last axis of size `depth`, with a 1 at each index and zeros elsewhere.
Tensor oneHot(const Tensor& indices, int depth);

/// The position of the first largest, or smallest, element along an axis, as int32.
Tensor argmax(const Tensor& x, int axis = -1, bool keepDims = false);
Tensor argmin(const Tensor& x, int axis = -1, bool keepDims = false);

}  // namespace lamina::ops
