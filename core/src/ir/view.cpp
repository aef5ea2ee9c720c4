#include "ir/view.hpp"

#include "core/op.hpp"

#include <algorithm>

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

std::vector<JointAxis> jointAxes(const std::vector<View>& views) {
  std::vector<JointAxis> axes;
  const auto goesOn = [&](std::int64_t stride, std::int64_t inner) { return stride == inner * axes.back().size; };
  const Shape& shape = views[0].shape;
  for (int index = shape.rank() - 1; index >= 0; --index) {
    JointAxis axis{shape[index].value()};
    if (axis.size == 1) continue;
    for (const View& view : views) axis.strides.push_back(view.strides[index]);
    if (!axes.empty() && std::ranges::equal(axis.strides, axes.back().strides, goesOn)) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(std::move(axis));
    }
  }
  return axes;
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
