// Ops that read or write elements by position.
#include "core/tensor_access.hpp"
#include "functions/kinds.hpp"

namespace lamina::detail::kinds {
namespace {

/// From the `starts`, a block of some `sizes`, in which -1 is all the rest.
Tensor sliceBySizes(const Tensor& whole, const Shape& starts, const Shape& sizes) {
  Tensor x = whole;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim stop = sizes[axis] == -1 ? x.shape()[axis] : starts[axis] + sizes[axis];
    if (starts[axis].valueOr(0) < 0 || (x.shape()[axis] - stop).valueOr(0) < 0) {
      fail<ShapeError>("a block of {} from {} does not fit in {}", sizes, starts, whole.shape());
    }
    const bool isKnown = starts[axis].isKnown() && stop.isKnown() && x.shape()[axis].isKnown();
    x = isKnown ? ops::sliceAxis(x, axis, {starts[axis].value(), stop.value()})
                : TensorAccess::abstract({x.shape().with(axis, sizes[axis] == -1 ? None : sizes[axis]), x.dtype()});
  }
  return x;
}

/// As in Keras, a block that would stick out is moved back.
Tensor updateBlock(const Tensor& x, const Tensors& starts, const Tensor& update, int axis) {
  if (axis == x.rank()) return ops::cast(update, x.dtype());
  const Dim size = update.shape()[axis];
  const Dim room = x.shape()[axis] - size;
  if (room == 0) return updateBlock(x, starts, update, axis + 1);
  const Tensor start = ops::minimum(ops::maximum(starts.at(axis), 0), room.valueOr(0));
  return ops::updateSlice(x, start, updateBlock(ops::sliceFrom(x, start, size, axis), starts, update, axis + 1), axis);
}

Tensor sliceUpdate(const Tensor& x, const Index& corner, const Tensor& update) {
  Tensors starts;
  for (const Index::Part& part : corner.parts) {
    const auto* position = std::get_if<std::int64_t>(&part);
    const auto* tensor = std::get_if<Tensor>(&part);
    if (position == nullptr && tensor == nullptr) throw ValueError("its start_indices must be integers");
    const Tensor given = ops::reshape(tensor != nullptr ? *tensor : Operand(*position).tensor(), {-1});
    for (std::int64_t at = 0; at < given.shape()[0].value() && std::ssize(starts) <= x.rank(); ++at) {
      starts.push_back(getItem(given, {{at}}));
    }
  }
  if (std::ssize(starts) != x.rank() || update.rank() != x.rank()) {
    fail<ShapeError>("a block of {} in {} needs a start and a size for each axis", update.shape(), x.shape());
  }
  return updateBlock(x, starts, update, 0);
}

Tensor scatterInto(const Tensor& x, const Tensor& indices, const Tensor& updates,
                   const std::optional<std::string>& reduction) {
  if (!reduction) return ops::scatterUpdate(x, indices, updates);
  if (reduction != "add") fail<ValueError>("lamina does not support the reduction {}", quote(*reduction));
  return checkedFloats(x) + ops::scatter(indices, updates, x.shape());
}

/// Without `num_segments`, the shape would depend on the ids.
template <Tensor (*Reduce)(const Tensor&, const Tensor&, Dim), int Sign = 1>
OperationKind ofSegments(std::string_view name) {
  return kind(name, "math", {"data", "segment_ids"}, {"num_segments"},
              [](const Tensor& data, const Tensor& ids, int count) {
                return Sign == 1 ? Reduce(checkedFloats(data), ids, count) : -Reduce(-checkedFloats(data), ids, count);
              });
}

Tensor oneHotOn(const Tensor& x, int classes, int axis, const DTypeName& dtype) {
  return castTo(ops::moveAxis(ops::oneHot(x, classes), -1, axis), dtype);
}

Tensor multiHot(const Tensor& x, int classes, int axis, const DTypeName& dtype) {
  return ops::max(oneHotOn(x, classes, axis, dtype), {x.rank() > 1 ? 1 : 0});
}

Tensor isInTopK(const Tensor& targets, const Tensor& predictions, int k) {
  const Tensor own = ops::takeAlongAxis(predictions, ops::expandDims(targets, -1));
  return ops::less(ops::sum(ops::greater(predictions, own), {-1}), k);
}

/// How far each element of the last two axes is above the main diagonal.
Tensor diagonals(const Tensor& x) {
  return ops::arange(x.shape()[-1]) - ops::expandDims(ops::arange(x.shape()[-2]), -1);
}

template <Tensor (*Keeps)(const Operand&, const Operand&)>
Tensor triangle(const Tensor& x, int k) {
  return ops::where(Keeps(diagonals(x), k), x, ops::cast(Tensor::zeros({}), x.dtype()));
}

Tensor diagonalOf(const Tensor& x, int offset, int first, int second) {
  const int columnAxis = x.shape().resolveAxis(second);
  const int rowAxis = x.shape().resolveAxis(first);
  if (rowAxis == columnAxis) throw ValueError("axis1 and axis2 must differ");
  const Tensor matrices = ops::moveAxis(ops::moveAxis(x, rowAxis, -1), columnAxis - (rowAxis < columnAxis ? 1 : 0), -1);
  const Tensor corner = ops::sliceAxis(matrices, offset < 0 ? -2 : -1, {.start = std::abs(std::int64_t{offset})});
  const Shape sides = corner.shape().slice(-2);
  const Dim length = sides.isKnown() ? Dim(std::min(sides[0].value(), sides[1].value())) : None;
  return ops::take(ops::reshape(corner, corner.shape().slice(0, -2) + Shape{sides.product()}),
                   ops::arange(length) * (sides[1].valueOr(0) + 1), -1);
}

}  // namespace

Kinds indexingKinds() {
  const Parameters ofDiagonal{{"offset", 0}, {"axis1", 0}, {"axis2", 1}};
  return {
      moving(kind("GetItem", "numpy", {"x", "key"}, {}, getItem)),
      kind("Take", "numpy", {"x", "indices"}, {"axis"},
           [](const Tensor& x, const Tensor& indices, Axis axis) {
             return ops::take(flatIfNoAxis(x, axis), indices, axis.value_or(0));
           }),
      kind("TakeAlongAxis", "numpy", {"x", "indices"}, {"axis"}, ops::takeAlongAxis),
      kind("Slice", "core", {"inputs", "start_indices"}, {"shape"}, sliceBySizes),
      kind("SliceUpdate", "core", {"inputs", "start_indices", "updates"}, {}, sliceUpdate),
      kind("Scatter", "core", {"indices", "values"}, {"shape"},
           [](const Tensor& indices, const Tensor& values, const Shape& shape) {
             return ops::scatter(indices, checkedFloats(values), shape);
           }),
      kind("ScatterUpdate", "core", {"inputs", "indices", "updates"}, {"reduction"}, scatterInto),
      ofSegments<ops::segmentSum>("SegmentSum"),
      ofSegments<ops::segmentMax>("SegmentMax"),
      ofSegments<ops::segmentMax, -1>("SegmentMin"),
      ofX("OneHot", {"num_classes", {"axis", -1}, "dtype"}, oneHotOn, "nn"),
      kind("MultiHot", "nn", {"inputs"}, {"num_classes", {"axis", -1}, "dtype"}, multiHot),
      ofX(
          "TopK", {"k", {"sorted", true}}, [](const Tensor& x, int k, bool /*sorted*/) { return ops::topK(x, k); },
          "math"),
      kind("InTopK", "math", {"targets", "predictions"}, {"k"}, isInTopK),
      kind("Digitize", "numpy", {"x", "bins"}, {},
           [](const Tensor& x, const Tensor& bins) {
             return ops::sum(ops::lessEqual(bins, ops::expandDims(x, -1)), {-1});
           }),
      ofX("Tril", {{"k", 0}}, triangle<ops::lessEqual>),
      ofX("Triu", {{"k", 0}}, triangle<ops::greaterEqual>),
      ofX("Diagonal", ofDiagonal, diagonalOf),
      ofX("Trace", ofDiagonal,
          [](const Tensor& x, int offset, int first, int second) {
            return ops::sum(diagonalOf(x, offset, first, second), {-1});
          }),
  };
}

}  // namespace lamina::detail::kinds
