// Ops that rearrange elements.
#include "functions/kinds.hpp"
#include "layers/sizes.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace lamina::detail::kinds {
namespace {

Integers allAxes(const Tensor& x) {
  Integers axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Sorted, and counted from 0 in a tensor of this rank.
Integers resolved(Integers axes, int rank) {
  for (int& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  return axes;
}

Tensor transposeOrReverse(const Tensor& x, const Integers& axes) {
  const Integers all = allAxes(x);
  return ops::transpose(x, axes.empty() ? Integers(all.rbegin(), all.rend()) : axes);
}

Tensor swapAxes(const Tensor& x, int first, int second) {
  Integers axes = allAxes(x);
  std::swap(axes[x.shape().resolveAxis(first)], axes[x.shape().resolveAxis(second)]);
  return ops::transpose(x, axes);
}

Tensor expandAll(Tensor x, const Integers& axes) {
  for (const int axis : resolved(axes, x.rank() + static_cast<int>(axes.size()))) x = ops::expandDims(x, axis);
  return x;
}

Tensor squeezeAll(Tensor x, const Integers& axes) {
  if (axes.empty()) throw ValueError("it needs an axis: without one, its rank would depend on the batch size");
  const int rank = x.rank();
  for (const int axis : resolved(axes, rank)) x = ops::squeeze(x, axis - rank + x.rank());
  return x;
}

Tensor flipAll(Tensor x, const Integers& axes) {
  for (const int axis : axes.empty() ? allAxes(x) : axes) x = ops::flip(x, axis);
  return x;
}

Tensor rotateByQuarters(Tensor x, int quarters, const Integers& axes) {
  if (axes.size() != 2) throw ValueError("it needs two axes");
  for (int turn = 0; turn < (quarters % 4 + 4) % 4; ++turn) x = swapAxes(ops::flip(x, axes[1]), axes[0], axes[1]);
  return x;
}

Tensor roll(Tensor x, const Integers& shifts, const Integers& axes) {
  if (axes.empty() || shifts.size() != axes.size()) throw ValueError("it needs an axis for each shift");
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Dim size = x.shape()[axes[index]];
    x = ops::take(x, ops::mod(ops::arange(size) - shifts[index], size.valueOr(1)), axes[index]);
  }
  return x;
}

Tensors splitAtCuts(const Tensor& x, const Argument& cutsOrCount, int axis) {
  if (cutsOrCount.isNumber()) return ops::split(x, read<int>(cutsOrCount), axis);
  Tensors parts;
  Range range;
  for (const int cut : cutsOrCount.toConfig().as<Integers>()) {
    parts.push_back(ops::sliceAxis(x, axis, {std::exchange(range.start, cut), cut}));
  }
  parts.push_back(ops::sliceAxis(x, axis, range));
  return parts;
}

Tensors unstack(const Tensor& x, std::optional<int> count, int axis) {
  Tensors slices = ops::split(x, count ? *count : ConfigValue(x.shape()[axis]).as<int>(), axis);
  for (Tensor& slice : slices) slice = ops::squeeze(slice, axis);
  return slices;
}

Tensor padSymmetrically(Tensor x, const Integers& head, const Integers& tail) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (head[axis] == 0 && tail[axis] == 0) continue;
    if (std::min(head[axis], tail[axis]) < 0 ||
        std::max(head[axis], tail[axis]) > x.shape()[axis].valueOr(std::numeric_limits<int>::max())) {
      fail<ShapeError>("symmetric padding must be from 0 to the axis' size, in {}", x.shape());
    }
    const Tensor mirrored = ops::flip(x, axis);
    const Range last = head[axis] == 0 ? Range{.stop = 0} : Range{.start = -head[axis]};
    x = ops::concatenate(
        {ops::sliceAxis(mirrored, axis, last), x, ops::sliceAxis(mirrored, axis, {.stop = tail[axis]})}, axis);
  }
  return x;
}

Tensor padByWidths(const Tensor& x, std::optional<float> filler, const Tensor& widths, const std::string& mode) {
  const Tensors sides = ops::split(ops::broadcastTo(ops::cast(widths, DType::Int32), {x.rank(), 2}), 2, 1);
  const Integers head = sides[0].toVector<std::int32_t>();
  const Integers tail = sides[1].toVector<std::int32_t>();
  if (mode == "constant") return ops::pad(x, head, tail, {.value = filler.value_or(0)});
  if (mode == "reflect") return ops::pad(x, head, tail, {.mode = PadMode::Reflection});
  if (mode != "symmetric") fail<ValueError>("mode must be constant, reflect or symmetric, but got {}", quote(mode));
  return padSymmetrically(x, head, tail);
}

/// NumPy's `vstack` and `dstack`, which first give each part enough axes.
template <int Along>
Tensor stackAtLeast(Tensors parts) {
  for (Tensor& part : parts) {
    while (part.rank() < 2) part = ops::expandDims(part, 0);
    if (part.rank() <= Along) part = ops::expandDims(part, -1);
  }
  return ops::concatenate(parts, Along);
}

}  // namespace

Kinds layoutKinds() {
  return {
      ofX("Reshape", {"newshape"}, ops::reshape),
      unary("Ravel", [](const Tensor& x) { return ops::reshape(x, {-1}); }),
      ofX("BroadcastTo", {"shape"}, ops::broadcastTo),
      ofX("Transpose", {"axes"}, transposeOrReverse),
      ofX("Swapaxes", {"axis1", "axis2"}, swapAxes),
      ofX("Moveaxis", {"source", "destination"}, ops::moveAxis),
      moving(ofX("ExpandDims", {"axis"}, expandAll)),
      moving(ofX("Squeeze", {"axis"}, squeezeAll)),
      ofX("Flip", {"axis"}, flipAll),
      unary("Flipud", [](const Tensor& x) { return ops::flip(x, 0); }),
      unary("Fliplr", [](const Tensor& x) { return ops::flip(x, 1); }),
      kind("Rot90", "numpy", {"array"}, {{"k", 1}, {"axes", Integers{0, 1}}}, rotateByQuarters),
      ofX("Roll", {"shift", "axis"}, roll),
      ofX("Repeat", {"repeats", "axis"},
          [](const Tensor& x, int repeats, Axis axis) {
            return ops::repeat(flatIfNoAxis(x, axis), repeats, axis.value_or(0));
          }),
      ofX("Tile", {"repeats"}, ops::tile),
      kind("Pad", "numpy", {"x", "constant_values"}, {"pad_width", {"mode", "constant"}}, padByWidths),
      moving(kind("Concatenate", "numpy", {"xs"}, {"axis"}, ops::concatenate)),
      moving(ofX("Stack", {{"axis", 0}}, ops::stack)),
      kind("Append", "numpy", {"x1", "x2"}, {"axis"},
           [](const Tensor& first, const Tensor& second, Axis axis) {
             return ops::concatenate({flatIfNoAxis(first, axis), flatIfNoAxis(second, axis)}, axis.value_or(0));
           }),
      kind("Hstack", "numpy", {"xs"}, {},
           [](const Tensors& parts) { return ops::concatenate(parts, parts[0].rank() == 1 ? 0 : 1); }),
      kind("Vstack", "numpy", {"xs"}, {}, stackAtLeast<0>),
      kind("Dstack", "numpy", {"xs"}, {}, stackAtLeast<2>),
      moving(ofX("Split", {"indices_or_sections", {"axis", 0}}, splitAtCuts)),
      moving(ofX("Unstack", {"num", {"axis", 0}}, unstack, "core")),
      unary(
          "Shape", [](const Tensor& x) { return sizesOf(x.shape()); }, tensorFlowOnly),
  };
}

}  // namespace lamina::detail::kinds
