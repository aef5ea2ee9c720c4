#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "core/tensor_access.hpp"
#include "ops/rules.hpp"

namespace lamina::ops {

using namespace detail;

namespace {

Tensor firstMatch(const Tensor& x, const Tensor& extreme, int axis, bool keepDims) {
  const Dim size = x.shape()[axis];
  const Tensor positions = arange(size);
  const Tensor matches = moveAxis(logicalOr(equal(x, extreme), notEqual(x, x)), axis, -1);  // a NaN wins, as in NumPy
  const Tensor first = min(where(matches, positions, size.valueOr(0)), {-1});
  return keepDims ? expandDims(first, axis) : first;
}

Tensor stretchFrom(const Tensor& start, Dim size) {
  if (start.rank() != 0) fail<ShapeError>("the start of a slice is a scalar, but got the shape {}", start.shape());
  if (size.valueOr(0) < 0) fail<ShapeError>("a slice cannot have the size {}", size);
  return toIds(start) + arange(size);
}

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  const int place = x.shape().resolveAxis(axis);
  const Shape shape = x.shape().slice(0, place) + indices.shape() + x.shape().slice(place + 1);
  return apply(op::Gather{place}, {x, toIds(indices)}, {shape, x.dtype()});
}

Tensor takeAlongAxis(const Tensor& x, const Tensor& indices, int axis) {
  if (indices.rank() != x.rank()) fail<ShapeError>("the indices {} need the rank of {}", indices.shape(), x.shape());
  const Tensor rows = moveAxis(x, axis, -1);
  const Dim length = rows.shape().back();
  const Tensor starts = cast(arange(rows.shape().slice(0, -1).product()), DType::Int64) * length.valueOr(1);
  const Tensor within = take(arange(length), moveAxis(indices, axis, -1));  // which also checks them
  const Tensor elements = reshape(rows, {rows.shape().product()});
  return moveAxis(take(elements, reshape(starts, rows.shape().with(-1, 1)) + within), -1, axis);
}

Tensor scatterAdd(const Tensor& updates, const Tensor& indices, Dim size, int axis) {
  const Shape& shape = updates.shape();
  const int place = axis < 0 ? axis + shape.rank() - indices.rank() + 1 : axis;
  if (place < 0 || place > shape.rank() ||
      !shape.slice(place, place + indices.rank()).isCompatibleWith(indices.shape())) {
    fail<ShapeError>("the updates {} do not have the indices' shape {} at axis {}", shape, indices.shape(), axis);
  }
  return apply(op::ScatterAdd{place}, {toFloat(updates), toIds(indices)},
               {shape.slice(0, place) + Shape{size} + shape.slice(place + indices.rank())});
}

Tensor sliceFrom(const Tensor& x, const Operand& start, Dim size, int axis) {
  const op::Gather gather{.axis = x.shape().resolveAxis(axis), .countsFromEnd = false};
  return apply(gather, {x, stretchFrom(start.tensor(), size)}, {x.shape().with(axis, size), x.dtype()});
}

Tensor updateSlice(const Tensor& x, const Operand& start, const Tensor& update, int axis) {
  if (!update.shape().isCompatibleWith(x.shape().with(axis, None))) {
    fail<ShapeError>("the update {} and the tensor {} may differ only on axis {}", update.shape(), x.shape(), axis);
  }
  return apply(op::Put{x.shape().resolveAxis(axis)},
               {x, stretchFrom(start.tensor(), update.shape()[axis]), cast(update, x.dtype())}, x.type());
}

Tensor bincount(const Tensor& ids, Dim depth, const Operand& weights) {
  const Shape rows = ids.shape().slice(0, -1);
  const Tensor bins = toIds(ids);
  const Tensor counts = logicalAnd(greaterEqual(bins, 0), less(bins, depth.valueOr(0)));
  const Tensor firstBins = reshape(cast(arange(rows.product()), DType::Int64) * depth.valueOr(0), rows + Shape{1});
  return reshape(scatterAdd(where(counts, weights, 0), where(counts, firstBins + bins, 0), rows.product() * depth),
                 rows + Shape{depth});
}

Tensor arange(Dim count) {
  if (!count.isKnown()) return TensorAccess::abstract({{None}, DType::Int32});
  return cumsum(broadcastTo(Tensor::of<std::int32_t>({}, {1}), {count})) - 1;
}

Tensor oneHot(const Tensor& indices, int depth) {
  return toFloat(equal(expandDims(toIds(indices), -1), arange(depth)));
}

Tensor argmax(const Tensor& x, int axis, bool keepDims) { return firstMatch(x, max(x, {axis}, true), axis, keepDims); }
Tensor argmin(const Tensor& x, int axis, bool keepDims) { return firstMatch(x, min(x, {axis}, true), axis, keepDims); }

Tensor argsort(const Tensor& x, int axis) {
  const Tensor rows = moveAxis(x, axis, -1);
  return moveAxis(apply(op::Sort{.givesOrder = true}, {rows}, {rows.shape(), DType::Int32}), -1, axis);
}

ValuesAndIndices topK(const Tensor& x, int k) {
  if (k < 0 || k > x.shape().back().valueOr(k))
    fail<ShapeError>("there are no {} largest elements in {}", k, x.shape());
  // Negating an integer could overflow.
  const Tensor order = argsort(x.dtype() == DType::Float32 ? -x : -1 - x);
  const Tensor indices = reshape(sliceAxis(order, -1, {.stop = k}), x.shape().with(-1, k));
  return {takeAlongAxis(x, indices), indices};
}

}  // namespace lamina::ops
