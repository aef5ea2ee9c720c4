#include <lamina/core/ops/layout.hpp>

#include "core/fail.hpp"
#include "ops/rules.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace lamina::ops {

using namespace detail;

namespace {

Tensor withShape(const Tensor& x, const Shape& shape) { return apply(op::Reshape{shape}, {x}, {shape, x.dtype()}); }

struct Selection {
  std::int64_t start = 0;
  Dim count;
};

Selection select(const Range& range, Dim size) {
  if (range.step == 0 || range.step == std::numeric_limits<std::int64_t>::min()) {
    fail<ValueError>("a slice cannot have a step of {}", range.step);
  }
  if (!size.isKnown()) return {};
  const bool forwards = range.step > 0;
  const std::int64_t lowest = forwards ? 0 : -1;
  const std::int64_t highest = size.value() + lowest;
  const auto resolve = [&](const std::optional<std::int64_t>& position, std::int64_t fallback) {
    return position ? std::clamp(*position < 0 ? *position + size.value() : *position, lowest, highest) : fallback;
  };
  const std::int64_t start = resolve(range.start, forwards ? lowest : highest);
  const std::int64_t stop = resolve(range.stop, forwards ? highest : lowest);
  const std::int64_t distance = forwards ? stop - start : start - stop;
  return {start, distance > 0 ? (distance - 1) / std::abs(range.step) + 1 : 0};
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  const auto refuse = [&] { fail<ShapeError>("cannot reshape {} to {}", x.shape(), shape); };
  if (std::ranges::count(shape, Dim(-1)) > 1 ||
      std::ranges::any_of(shape, [](Dim size) { return size.valueOr(0) < -1; })) {
    refuse();
  }
  Shape result = shape;
  if (const Dim* free = std::ranges::find(shape, Dim(-1)); free != shape.end()) {
    const int axis = static_cast<int>(free - shape.begin());
    const Dim others = shape.with(axis, 1).product();
    if (others == 0) refuse();
    result[axis] = x.shape().product() / others;
  }
  if (!result.product().isCompatibleWith(x.shape().product()) || (x.hasValues() && !result.isKnown())) refuse();
  return withShape(x, result);
}

Tensor stopGradient(const Tensor& x) { return apply(op::Reshape{x.shape(), true}, {x}, x.type()); }

Tensor expandDims(const Tensor& x, int axis) {
  const int place = (x.shape() + Shape{1}).resolveAxis(axis);
  return withShape(x, x.shape().slice(0, place) + Shape{1} + x.shape().slice(place));
}

Tensor squeeze(const Tensor& x, int axis) {
  const int place = x.shape().resolveAxis(axis);
  if (!x.shape()[place].isCompatibleWith(1)) fail<ShapeError>("axis {} of {} does not have size 1", axis, x.shape());
  return withShape(x, x.shape().slice(0, place) + x.shape().slice(place + 1));
}

Tensor transpose(const Tensor& x, const std::vector<int>& axes) {
  std::vector<int> resolved;
  Shape shape;
  for (const int axis : axes) {
    resolved.push_back(x.shape().resolveAxis(axis));
    shape.append(x.shape()[axis]);
  }
  std::vector<int> identity(x.rank());
  std::iota(identity.begin(), identity.end(), 0);
  if (!std::ranges::is_permutation(resolved, identity)) {
    fail<ShapeError>("{} is not an ordering of the axes of {}", axes, x.shape());
  }
  return resolved == identity ? x : apply(op::Transpose{resolved}, {x}, {shape, x.dtype()});
}

Tensor moveAxis(const Tensor& x, int from, int to) {
  const int moved = x.shape().resolveAxis(from);
  std::vector<int> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != moved) axes.push_back(axis);
  }
  axes.insert(axes.begin() + x.shape().resolveAxis(to), moved);
  return transpose(x, axes);
}

Tensor broadcastTo(const Tensor& x, const Shape& shape) {
  if (!broadcastShapes(x.shape(), shape).isCompatibleWith(shape)) {
    fail<ShapeError>("cannot broadcast {} to {}", x.shape(), shape);
  }
  return x.shape() == shape ? x : apply(op::Broadcast{shape}, {x}, {shape, x.dtype()});
}

Tensor slice(const Tensor& x, const std::vector<Range>& ranges) {
  if (std::ssize(ranges) > x.rank()) fail<ShapeError>("got {} ranges for the shape {}", ranges.size(), x.shape());
  std::vector<Range> everyAxis = ranges;
  everyAxis.resize(x.rank());
  op::Slice slice{.asWritten = everyAxis};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Range& range = everyAxis[axis];
    const Selection selection = select(range, x.shape()[axis]);
    slice.shape.append(selection.count);
    slice.starts.push_back(selection.start);
    slice.steps.push_back(selection.count.valueOr(0) > 1 ? range.step : 1);  // an unused step may be huge
  }
  return apply(slice, {x}, {slice.shape, x.dtype()});
}

Tensor sliceAxis(const Tensor& x, int axis, const Range& range) {
  std::vector<Range> ranges(x.shape().resolveAxis(axis));
  ranges.push_back(range);
  return slice(x, ranges);
}

Tensor concatenate(const Tensors& parts, int axis) {
  if (parts.empty()) throw ValueError("there is nothing to concatenate");
  const int joined = parts[0].shape().resolveAxis(axis);
  Shape shape = parts[0].shape().with(joined, None);
  DType dtype = parts[0].dtype();
  Dim total = 0;
  for (const Tensor& part : parts) {
    if (!part.shape().isCompatibleWith(shape)) {
      fail<ShapeError>("cannot concatenate {} and {} along axis {}: their other sizes must match", parts[0].shape(),
                       part.shape(), axis);
    }
    for (int other = 0; other < shape.rank(); ++other) {
      if (other != joined && !shape[other].isKnown()) shape[other] = part.shape()[other];
    }
    total = total + part.shape()[joined];
    if (part.dtype() != dtype) dtype = promote(dtype, part.dtype());
  }
  Tensors operands;
  for (const Tensor& part : parts) operands.push_back(cast(part, dtype));
  return parts.size() == 1 ? operands[0] : apply(op::Concat{joined}, operands, {shape.with(joined, total), dtype});
}

Tensor stack(const Tensors& parts, int axis) {
  Tensors slices;
  for (const Tensor& part : parts) slices.push_back(expandDims(part, axis));
  return concatenate(slices, axis);
}

Tensors split(const Tensor& x, int count, int axis) {
  const std::int64_t size = x.shape()[axis].valueOr(0);
  if (count < 1 || size % count != 0 || (x.shape()[axis].isKnown() && count > size)) {
    fail<ShapeError>("cannot split axis {} of {} into {} equal parts", axis, x.shape(), count);
  }
  Tensors parts;
  for (int part = 0; part < count; ++part) {
    parts.push_back(sliceAxis(x, axis, {size / count * part, size / count * (part + 1)}));
  }
  return parts;
}

Tensor flip(const Tensor& x, int axis) { return sliceAxis(x, axis, {.step = -1}); }

Tensor repeat(const Tensor& x, int repeats, int axis) {
  if (repeats < 0) fail<ValueError>("repeats cannot be negative, but got {}", repeats);
  if (repeats == 1) return x;
  const int after = x.shape().resolveAxis(axis) + 1;
  const Dim outer = x.shape().slice(0, after).product();
  const Dim inner = x.shape().slice(after).product();
  const Tensor repeated = broadcastTo(withShape(x, {outer, 1, inner}), {outer, repeats, inner});
  return withShape(repeated, x.shape().with(axis, x.shape()[axis] * repeats));
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  Tensor tiled = x;
  while (tiled.rank() < repeats.rank()) tiled = expandDims(tiled, 0);
  for (int axis = -1; axis >= -repeats.rank(); --axis) {
    const Dim count = repeats[axis];
    if (count.valueOr(0) < 0) fail<ValueError>("repeats cannot be negative, but got {}", repeats);
    if (count == 1) continue;
    const Shape shape = tiled.shape();
    const Tensor blocks = withShape(tiled, {shape.slice(0, axis).product(), 1, shape.slice(axis).product()});
    tiled = withShape(broadcastTo(blocks, blocks.shape().with(1, count)), shape.with(axis, shape[axis] * count));
  }
  return tiled;
}

}  // namespace lamina::ops
