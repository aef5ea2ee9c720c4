// Operations that take or give positions.
#pragma once

#include <lamina/core/ops/elementwise.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What `ops::topK` gives.
struct ValuesAndIndices {
  Tensor values;
  Tensor indices;
};

namespace ops {

/// The slices of x along an axis at `indices`, whose shape takes that axis' place. A negative index counts from the
/// end, and one that is out of range throws ValueError as the op runs.
Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);

/// For each index, the element at that position of its own row along an axis. The other axes broadcast.
Tensor takeAlongAxis(const Tensor& x, const Tensor& indices, int axis = -1);
/// The transpose of `take`: zeros, with `size` slices along an axis, to which the `updates` are added at `indices`.
Tensor scatterAdd(const Tensor& updates, const Tensor& indices, Dim size, int axis = 0);
/// `size` adjacent slices of x along an axis. Unlike a Range's, the `start` is a scalar that may be known only as the
/// op runs, which throws ValueError unless all of them are inside x.
Tensor sliceFrom(const Tensor& x, const Operand& start, Dim size, int axis = 0);

/// x with the `update` in place of such a stretch. Compiled, it copies nothing else if no later op reads x.
Tensor updateSlice(const Tensor& x, const Operand& start, const Tensor& update, int axis = 0);

/// Along the last axis, the sum of the `weights` of the ids that equal 0, 1, ..., depth - 1. Other ids are left out.
Tensor bincount(const Tensor& ids, Dim depth, const Operand& weights = 1);

/// 0, 1, 2, ... as int32.
Tensor arange(Dim count);

/// Adds a last axis of size `depth`, with a 1 at each index and zeros elsewhere.
Tensor oneHot(const Tensor& indices, int depth);

/// The position of the first largest, or smallest, element along an axis, as int32.
Tensor argmax(const Tensor& x, int axis = -1, bool keepDims = false);
Tensor argmin(const Tensor& x, int axis = -1, bool keepDims = false);
/// The positions, as int32, that `sort` takes its elements from. Equal ones keep their order.
Tensor argsort(const Tensor& x, int axis = -1);
/// The `k` largest elements along the last axis, the largest first. Equal ones keep their order.
ValuesAndIndices topK(const Tensor& x, int k);

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
