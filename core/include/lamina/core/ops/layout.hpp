// Operations that rearrange elements without changing them.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <optional>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Python's `start:stop:step`. Negative positions count from the end, and positions past either end are clamped.
struct Range {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

namespace ops {

/// The same elements in another shape, in which one size may be -1 to have it worked out.
Tensor reshape(const Tensor& x, const Shape& shape);
/// The same tensor, which differentiation treats as a constant.
Tensor stopGradient(const Tensor& x);
/// Inserts an axis of size 1, which becomes axis `axis` of the result.
Tensor expandDims(const Tensor& x, int axis);
/// Removes an axis of size 1.
Tensor squeeze(const Tensor& x, int axis);
/// Axis i of the result is axis `axes[i]` of x.
Tensor transpose(const Tensor& x, const std::vector<int>& axes);
/// Moves one axis, and keeps the others in order.
Tensor moveAxis(const Tensor& x, int from, int to);
Tensor broadcastTo(const Tensor& x, const Shape& shape);
/// One range for each of the leading axes. The others stay whole.
Tensor slice(const Tensor& x, const std::vector<Range>& ranges);
/// A range of one axis.
Tensor sliceAxis(const Tensor& x, int axis, const Range& range);
Tensor concatenate(const Tensors& parts, int axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& parts, int axis = 0);
/// Cuts an axis into `count` equal parts.
Tensors split(const Tensor& x, int count, int axis = 0);
/// Reverses an axis.
Tensor flip(const Tensor& x, int axis);
/// Repeats each element along an axis: 1 2 becomes 1 1 2 2.
Tensor repeat(const Tensor& x, int repeats, int axis);
/// Repeats the whole of each axis: 1 2 becomes 1 2 1 2. The `repeats` align with the last axes.
Tensor tile(const Tensor& x, const Shape& repeats);

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
