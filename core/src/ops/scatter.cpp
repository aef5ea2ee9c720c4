#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "ops/rules.hpp"

#include <limits>

namespace lamina::ops {

using namespace detail;

namespace {

/// Positions on several axes, as positions on the one axis that those would make.
struct Flattening {
  Tensor indices;
  Shape shape;
};

Flattening flattened(const Tensor& indices, const Tensor& values, const Shape& shape) {
  const std::int64_t named = indices.rank() == 0 ? 0 : indices.shape().back().valueOr(0);
  const auto axes = static_cast<int>(std::min<std::int64_t>(named, shape.rank()));
  if (named != axes || axes == 0 ||
      !values.shape().isCompatibleWith(indices.shape().slice(0, -1) + shape.slice(axes))) {
    fail<ShapeError>("cannot scatter values of {} at indices of {} into {}", values.shape(), indices.shape(), shape);
  }
  Tensor flat;
  for (int axis = 0; axis < axes; ++axis) {
    const Tensor given = squeeze(sliceAxis(indices, -1, {axis, axis + 1}), -1);
    const Tensor checked = cast(take(arange(shape[axis]), given), DType::Int64);
    flat = axis == 0 ? checked : flat * shape[axis].valueOr(1) + checked;
  }
  return {flat, Shape{shape.slice(0, axes).product()} + shape.slice(axes)};
}

/// With axes of size 1 for those that a row of `data` has.
Tensor besideRows(Tensor x, const Tensor& data, const Tensor& ids) {
  if (ids.rank() != 1 || data.rank() == 0 || !ids.shape()[0].isCompatibleWith(data.shape()[0])) {
    fail<ShapeError>("data of {} need one id for each row, but the ids are {}", data.shape(), ids.shape());
  }
  for (int axis = 1; axis < data.rank(); ++axis) x = expandDims(x, -1);
  return x;
}

}  // namespace

Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape) {
  const Flattening flat = flattened(indices, values, shape);
  return reshape(scatterAdd(values, flat.indices, flat.shape[0]), shape);
}

Tensor scatterUpdate(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  const Flattening flat = flattened(indices, updates, x.shape());
  const Tensor rows = reshape(x, flat.shape);
  return reshape(apply(op::Put{}, {rows, flat.indices, cast(updates, x.dtype())}, rows.type()), x.shape());
}

Tensor segmentSum(const Tensor& data, const Tensor& ids, Dim count) {
  return scatterAdd(where(besideRows(greaterEqual(ids, 0), data, ids), data, 0.0F), maximum(ids, 0), count);
}

Tensor segmentMax(const Tensor& data, const Tensor& ids, Dim count) {
  const Tensor checked = where(less(ids, 0), -1, take(arange(count), maximum(ids, 0)));
  const Tensor belongs = besideRows(equal(expandDims(arange(count), -1), checked), data, ids);
  return max(where(belongs, data, std::numeric_limits<float>::lowest()), {1});
}

}  // namespace lamina::ops
