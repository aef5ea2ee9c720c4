#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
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

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  const int place = x.shape().resolveAxis(axis);
  const Shape shape = x.shape().slice(0, place) + indices.shape() + x.shape().slice(place + 1);
  return apply(op::Gather{place}, {x, cast(indices, DType::Int64)}, {shape, x.dtype()});
}

Tensor arange(Dim count) {
  if (!count.isKnown()) return TensorAccess::abstract({{None}, DType::Int32});
  return cumsum(broadcastTo(Tensor::of<std::int32_t>({}, {1}), {count})) - 1;
}

Tensor oneHot(const Tensor& indices, int depth) {
  return toFloat(equal(expandDims(cast(indices, DType::Int64), -1), arange(depth)));
}

Tensor argmax(const Tensor& x, int axis, bool keepDims) { return firstMatch(x, max(x, {axis}, true), axis, keepDims); }
Tensor argmin(const Tensor& x, int axis, bool keepDims) { return firstMatch(x, min(x, {axis}, true), axis, keepDims); }

}  // namespace lamina::ops
