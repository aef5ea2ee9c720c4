// These ops copy elements, so their gradients add each copy's back to its source.
#include "autodiff/rules.hpp"
#include "ir/resize_table.hpp"
#include "ops/composites.hpp"
#include "ops/rules.hpp"

namespace lamina::detail {

using namespace ops;

namespace {

Tensor padAxis(const Tensor& x, int axis, Margin margin, PadMode mode) {
  std::vector<int> head(x.rank());
  std::vector<int> tail(x.rank());
  head[axis] = margin.before;
  tail[axis] = margin.after;
  return pad(x, head, tail, {mode});
}

}  // namespace

Tensor spread(const Tensor& x, int axis, std::int64_t size, std::int64_t start, std::int64_t step) {
  const std::int64_t count = x.shape()[axis].value();
  if (step != 1 || count == 0) return scatterAdd(x, cast(arange(count), DType::Int64) * step + start, size, axis);
  return padAxis(x, axis, {paddingAmount(start), paddingAmount(size - start - count)}, PadMode::Zero);
}

Tensor crop(const Tensor& x, const std::vector<Margin>& margins) {
  std::vector<Range> ranges;
  bool cuts = false;
  for (int axis = 0; axis < std::ssize(margins); ++axis) {
    ranges.push_back({margins[axis].before, x.shape()[axis].value() - margins[axis].after});
    cuts = cuts || margins[axis] != Margin{};
  }
  return cuts ? slice(x, ranges) : x;
}

Gradients differentiate(const op::Reshape& op, const Backward& node) {
  if (op.stopsGradient) return {};
  return {reshape(node.cotangent(), node.operands[0].shape())};
}

Gradients differentiate(const op::Transpose& op, const Backward& node) {
  return {transpose(node.cotangent(), inverseOrder(op.axes))};
}

Gradients differentiate(const op::Broadcast&, const Backward& node) {
  return {sumTo(node.cotangent(), node.operands[0].shape())};
}

Gradients differentiate(const op::Slice& op, const Backward& node) {
  Tensor gradient = node.cotangent();
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    gradient = spread(gradient, axis, node.operands[0].shape()[axis].value(), op.starts[axis], op.steps[axis]);
  }
  return {gradient};
}

Gradients differentiate(const op::Gather& op, const Backward& node) {
  return {scatterAdd(node.cotangent(), node.operands[1], node.operands[0].shape()[op.axis], op.axis)};
}

// Only distinct indices get here.
Gradients differentiate(const op::Put& op, const Backward& node) {
  const Tensor& g = node.cotangent();
  const Tensor& indices = node.operands[1];
  return {apply(op, {g, indices, broadcastTo(beside(g, Tensor::zeros({})), node.operands[2].shape())}, g.type()),
          std::nullopt, take(g, indices, op.axis)};
}

Gradients differentiate(const op::ScatterAdd& op, const Backward& node) {
  return {take(node.cotangent(), node.operands[1], op.axis)};
}

Gradients differentiate(const op::Concat& op, const Backward& node) {
  Gradients parts;
  std::int64_t start = 0;
  for (const Tensor& operand : node.operands) {
    const std::int64_t stop = start + operand.shape()[op.axis].value();
    parts.emplace_back(sliceAxis(node.cotangent(), op.axis, {start, stop}));
    start = stop;
  }
  return parts;
}

Gradients differentiate(const op::Pad& op, const Backward& node) {
  if (op.mode == PadMode::Constant) return {crop(node.cotangent(), op.margins)};
  Tensor gradient = node.cotangent();
  for (int axis = 0; axis < gradient.rank(); ++axis) {
    if (op.margins[axis] == Margin{}) continue;
    // Padding the positions themselves tells where each copy came from.
    const Dim size = node.operands[0].shape()[axis];
    gradient = scatterAdd(gradient, padAxis(arange(size), 0, op.margins[axis], op.mode), size, axis);
  }
  return {gradient};
}

Tensors define(const op::ResizeGradient& op, const Tensors& operands) {
  const int axis = op.of.axis;
  ResizeTable table(op.of, op.inputSize);
  const Shape taps{op.of.size, table.taps};
  Tensor weights(taps, std::move(table.weights));
  for (int inner = axis + 1; inner < operands[0].rank(); ++inner) weights = expandDims(weights, -1);
  return {scatterAdd(expandDims(operands[0], axis + 1) * weights, Tensor::of(taps, std::move(table.sources)),
                     op.inputSize, axis)};
}

Gradients differentiate(const op::Resize& op, const Backward& node) {
  return {applyComposite(op::ResizeGradient{op, node.operands[0].shape()[op.axis].value()}, {node.cotangent()})[0]};
}

}  // namespace lamina::detail
