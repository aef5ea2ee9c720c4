#include <lamina/core/ops/pad.hpp>

#include "core/fail.hpp"
#include "core/spatial_axes.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::ops {

using namespace detail;

namespace {

Tensor padAxes(const Tensor& x, const op::Pad& pad) {
  Shape shape = x.shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (pad.margins[axis] == Margin{}) continue;
    if (pad.mode != PadMode::Constant && shape[axis] == 0) {
      fail<ShapeError>("axis {} of {} is empty, so only a constant can pad it", axis, x.shape());
    }
    shape[axis] = shape[axis] + pad.margins[axis].before + pad.margins[axis].after;
  }
  const bool addsNothing = std::ranges::all_of(pad.margins, [](Margin margin) { return margin == Margin{}; });
  return addsNothing ? x : apply(pad, {x}, {shape, x.dtype()});
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<int>& head, const std::vector<int>& tail, const PadOptions& options) {
  if (options.mode != PadMode::Constant && options.value != 0) {
    fail<ValueError>("only constant padding takes a value, but got {}", options.value);
  }
  std::vector<Margin> margins(x.rank());
  const auto place = [&](const std::vector<int>& amounts, int Margin::* side) {
    if (amounts.size() > margins.size()) {
      fail<ShapeError>("got padding for {} axes, but {} has rank {}", amounts.size(), x.shape(), x.rank());
    }
    for (std::size_t index = 0; index < amounts.size(); ++index) {
      if (amounts[index] < 0) fail<ValueError>("padding cannot be negative, but got {}", amounts);
      margins[margins.size() - amounts.size() + index].*side = amounts[index];
    }
  };
  place(head, &Margin::before);
  place(tail, &Margin::after);
  return padAxes(x, {margins, options.mode == PadMode::Zero ? PadMode::Constant : options.mode, options.value});
}

Tensor spatialPadding(const Tensor& x, const Margins& padding, DataFormat dataFormat) {
  const std::vector<Margin> spatial = padding.expand(spatialRank(x.shape()), "padding");
  std::vector<Margin> margins(x.rank());
  std::ranges::copy(spatial, margins.begin() + firstSpatialAxis(dataFormat));
  return padAxes(x, {margins});
}

Tensor spatial3dPadding(const Tensor& x, const Margins& padding, DataFormat dataFormat) {
  if (x.rank() != 5) fail<ShapeError>("expected a tensor of rank 5, but got the shape {}", x.shape());
  return spatialPadding(x, padding, dataFormat);
}

}  // namespace lamina::ops
