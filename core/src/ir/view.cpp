#include "ir/view.hpp"

#include "core/op.hpp"

namespace lamina::detail {

Strides contiguousStrides(const Shape& shape) {
  Strides strides{};
  for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = shape.slice(axis + 1).elementCount();
  return strides;
}

View View::broadcastTo(const Shape& larger) const {
  View view{larger, {}, start};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    view.strides[larger.rank() - shape.rank() + axis] = shape[axis] == 1 ? 0 : strides[axis];
  }
  return view;
}

bool View::isContiguous() const {
  const Strides dense = contiguousStrides(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

View viewOf(const op::Transpose& op, const Shape& operand) {
  const Strides source = contiguousStrides(operand);
  View view;
  for (const int axis : op.axes) {
    view.strides[view.shape.rank()] = source[axis];
    view.shape.append(operand[axis]);
  }
  return view;
}

View viewOf(const op::Broadcast& op, const Shape& operand) { return View::whole(operand).broadcastTo(op.shape); }

View viewOf(const op::Slice& op, const Shape& operand) {
  View view{op.shape, contiguousStrides(operand)};
  for (int axis = 0; axis < op.shape.rank(); ++axis) {
    view.start += op.starts[axis] * view.strides[axis];
    view.strides[axis] *= op.steps[axis];
  }
  return view;
}

}  // namespace lamina::detail
