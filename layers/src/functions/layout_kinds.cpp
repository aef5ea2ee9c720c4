// Ops that rearrange or select elements.
#include "functions/indexing.hpp"
#include "functions/kinds.hpp"
#include "layers/sizes.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail::kinds {
namespace {

std::vector<int> allAxes(const Tensor& x) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Sorted, and counted from 0 in a tensor of this rank.
std::vector<int> resolved(std::vector<int> axes, int rank) {
  for (int& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  return axes;
}

Tensors unstack(const Call& call) {
  const Tensor x = call.tensor();
  const int axis = call.get("axis", 0);
  Tensors slices =
      ops::split(x, call.value("num").isNull() ? ConfigValue(x.shape()[axis]).as<int>() : call.get<int>("num"), axis);
  for (Tensor& slice : slices) slice = ops::squeeze(slice, axis);
  return slices;
}

Tensor roll(const Tensor& x, const Call& call) {
  const std::vector<int> shifts = call.integers("shift");
  const std::vector<int> axes = call.integers("axis");
  if (axes.empty() || shifts.size() != axes.size()) throw ValueError("it needs an axis for each shift");
  Tensor y = x;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Dim size = x.shape()[axes[index]];
    y = ops::take(y, ops::mod(ops::arange(size) - shifts[index], size.valueOr(1)), axes[index]);
  }
  return y;
}

/// How far each element of the last two axes is above the main diagonal.
Tensor diagonals(const Tensor& x) {
  return ops::arange(x.shape()[-1]) - ops::expandDims(ops::arange(x.shape()[-2]), -1);
}

Tensor zeroLike(const Tensor& x) { return ops::cast(Tensor::zeros({}), x.dtype()); }

}  // namespace

std::vector<OperationKind> layoutKinds() {
  return {
      ofX("Reshape", {"newshape"},
          [](const Tensor& x, const Call& call) { return ops::reshape(x, call.sizes("newshape")); }),
      ofX("BroadcastTo", {"shape"},
          [](const Tensor& x, const Call& call) { return ops::broadcastTo(x, call.sizes("shape")); }),
      ofX("Transpose", {"axes"},
          [](const Tensor& x, const Call& call) {
            const std::vector<int> axes = allAxes(x);
            return ops::transpose(x, call.get("axes", std::vector(axes.rbegin(), axes.rend())));
          }),
      ofX("Swapaxes", {"axis1", "axis2"},
          [](const Tensor& x, const Call& call) {
            std::vector<int> axes = allAxes(x);
            std::swap(axes[x.shape().resolveAxis(call.get<int>("axis1"))],
                      axes[x.shape().resolveAxis(call.get<int>("axis2"))]);
            return ops::transpose(x, axes);
          }),
      ofX("ExpandDims", {"axis"},
          [](const Tensor& x, const Call& call) {
            const std::vector<int> axes = call.integers("axis");
            Tensor y = x;
            for (const int axis : resolved(axes, x.rank() + static_cast<int>(axes.size()))) {
              y = ops::expandDims(y, axis);
            }
            return y;
          }),
      ofX("Squeeze", {"axis"},
          [](const Tensor& x, const Call& call) {
            if (call.integers("axis").empty()) {
              throw ValueError("it needs an axis: without one, its rank would depend on the batch size");
            }
            Tensor y = x;
            for (const int axis : resolved(call.integers("axis"), x.rank())) {
              y = ops::squeeze(y, axis - x.rank() + y.rank());
            }
            return y;
          }),
      ofX("Flip", {"axis"},
          [](const Tensor& x, const Call& call) {
            Tensor y = x;
            for (const int axis : call.value("axis").isNull() ? allAxes(x) : call.integers("axis")) {
              y = ops::flip(y, axis);
            }
            return y;
          }),
      ofX("Repeat", {"repeats", "axis"},
          [](const Tensor& x, const Call& call) {
            return ops::repeat(flatIfNoAxis(x, call), call.get<int>("repeats"), call.get("axis", 0));
          }),
      kind("Tile", "numpy", {"x"}, {"repeats"}, tile),
      kind("Pad", "numpy", {"x", "constant_values"}, {"pad_width", "mode"}, padByWidths),
      kind("GetItem", "numpy", {"x", "key"}, {}, getItem),
      kind("Take", "numpy", {"x", "indices"}, {"axis"},
           [](const Call& call) {
             return ops::take(flatIfNoAxis(call.tensor(), call), call.tensor("indices"), call.get("axis", 0));
           }),
      ofX(
          "OneHot", {"num_classes", "axis", "dtype"},
          [](const Tensor& x, const Call& call) {
            return castTo(ops::moveAxis(ops::oneHot(x, call.get<int>("num_classes")), -1, call.get("axis", -1)), call);
          },
          "nn"),
      kind("Concatenate", "numpy", {"xs"}, {"axis"},
           [](const Call& call) { return ops::concatenate(call.tensors("xs"), call.get<int>("axis")); }),
      kind("Stack", "numpy", {"x"}, {"axis"},
           [](const Call& call) { return ops::stack(call.tensors("x"), call.get("axis", 0)); }),
      {"Split", "numpy", {"x"}, {"indices_or_sections", "axis"}, splitAt},

      {"Unstack", "core", {"x"}, {"num", "axis"}, unstack},
      unary("Ravel", [](const Tensor& x) { return ops::reshape(x, {-1}); }),
      ofX("Moveaxis", {"source", "destination"},
          [](const Tensor& x, const Call& call) {
            return ops::moveAxis(x, call.get<int>("source"), call.get<int>("destination"));
          }),
      ofX("Roll", {"shift", "axis"}, roll),
      ofX("Tril", {"k"},
          [](const Tensor& x, const Call& call) {
            return ops::where(ops::lessEqual(diagonals(x), call.get("k", 0)), x, zeroLike(x));
          }),
      ofX("Triu", {"k"},
          [](const Tensor& x, const Call& call) {
            return ops::where(ops::greaterEqual(diagonals(x), call.get("k", 0)), x, zeroLike(x));
          }),
      kind("Append", "numpy", {"x1", "x2"}, {"axis"},
           [](const Call& call) {
             return ops::concatenate({flatIfNoAxis(call.tensor("x1"), call), flatIfNoAxis(call.tensor("x2"), call)},
                                     call.get("axis", 0));
           }),
      kind("Hstack", "numpy", {"xs"}, {},
           [](const Call& call) {
             const Tensors parts = call.tensors("xs");
             return ops::concatenate(parts, !parts.empty() && parts[0].rank() == 1 ? 0 : 1);
           }),
      kind("TakeAlongAxis", "numpy", {"x", "indices"}, {"axis"}, takeAlongAxis),
      kind("Slice", "core", {"inputs", "start_indices"}, {"shape"}, sliceBySizes),
      unary(
          "Shape", [](const Tensor& x) { return sizesOf(x.shape()); }, tensorFlowOnly),
  };
}

}  // namespace lamina::detail::kinds
