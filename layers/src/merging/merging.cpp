#include <lamina/core/ops.hpp>
#include <lamina/layers/merging.hpp>

#include "checks.hpp"
#include "fields.hpp"

#include <algorithm>
#include <array>

namespace lamina {

using namespace detail;

namespace {

struct Combiner {
  const char* className;
  Tensor (*combine)(const Operand&, const Operand&);
};

const Combiner& combinerOf(MergeKind kind) {
  static constexpr std::array<Combiner, 6> inOrder{{{"Add", ops::add},
                                                    {"Subtract", ops::subtract},
                                                    {"Multiply", ops::multiply},
                                                    {"Average", ops::add},
                                                    {"Maximum", ops::maximum},
                                                    {"Minimum", ops::minimum}}};
  return inOrder.at(static_cast<std::size_t>(kind));
}

/// Samples are never paired by broadcasting.
void checkBatchesMatch(const Shapes& inputs) {
  for (const Shape& input : inputs) {
    if (!input.front().isCompatibleWith(inputs[0].front())) {
      fail<ShapeError>("the inputs {} and {} have different batch sizes", inputs[0], input);
    }
  }
}

Tensor unitLength(const Tensor& x, int axis) {
  return x * ops::rsqrt(ops::maximum(ops::sum(ops::square(x), {axis}, true), 1e-14F));
}

}  // namespace

std::string ElementwiseMerge::className() const { return combinerOf(kind_).className; }

void ElementwiseMerge::checkInputs(const Shapes& inputs) const {
  if (kind_ == MergeKind::Subtract) checkInputCount(inputs, 2);
  if (inputs.empty()) throw ShapeError("expected at least one input");
  checkBatchesMatch(inputs);
}

Tensor ElementwiseMerge::merge(const Tensors& inputs, Context& /*context*/) const {
  const int rank = std::ranges::max(inputs, {}, &Tensor::rank).rank();
  const auto aligned = [rank](Tensor x) {
    while (x.rank() < rank) x = ops::expandDims(x, 1);
    return x;
  };
  Tensor result = aligned(inputs[0]);
  for (std::size_t index = 1; index < inputs.size(); ++index)
    result = combinerOf(kind_).combine(result, aligned(inputs[index]));
  return kind_ == MergeKind::Average ? result / inputs.size() : result;
}

Masks ElementwiseMerge::computeMask(const Tensors& /*inputs*/, const Masks& masks) const {
  Mask any;
  for (const Mask& mask : masks) {
    if (!mask) return {};
    any = any ? ops::logicalOr(*any, *mask) : *mask;
  }
  return {any};
}

void Concatenate::describe(Fields& fields) { fields("axis", axis_); }

Tensor Concatenate::merge(const Tensors& inputs, Context& /*context*/) const { return ops::concatenate(inputs, axis_); }

Masks Concatenate::computeMask(const Tensors& inputs, const Masks& masks) const {
  if (std::ranges::none_of(masks, &Mask::has_value)) return {};
  Tensors parts;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Tensor mask = masks[index].value_or(Tensor::of<bool>({}, {true}));
    if (mask.rank() < inputs[index].rank()) mask = ops::expandDims(mask, -1);
    parts.push_back(ops::broadcastTo(mask, inputs[index].shape()));
  }
  return {ops::any(ops::concatenate(parts, axis_), {-1})};
}

Dot::Dot(const Sizes& axes, const DotOptions& options)
    : LayerOf(options.name), axes_(axes.expand(2, "axes", -Shape::maxRank)), normalize_(options.normalize) {}

void Dot::describe(Fields& fields) {
  fields.required("axes", axes_);
  fields("normalize", normalize_);
  axes_ = axes_.expand(2, "axes", -Shape::maxRank);
}

void Dot::checkInputs(const Shapes& inputs) const {
  checkInputCount(inputs, 2);
  checkBatchesMatch(inputs);
  const std::vector<int>& axes = axes_.values();
  if (inputs[0].resolveAxis(axes[0]) == 0 || inputs[1].resolveAxis(axes[1]) == 0) {
    fail<ShapeError>("axes cannot include the batch axis, but got {}", axes);
  }
  if (!inputs[0][axes[0]].isCompatibleWith(inputs[1][axes[1]])) {
    fail<ShapeError>("axis {} of {} and axis {} of {} differ in size", axes[0], inputs[0], axes[1], inputs[1]);
  }
}

Tensor Dot::merge(const Tensors& inputs, Context& /*context*/) const {
  Tensor left = ops::moveAxis(inputs[0], axes_.values()[0], -1);
  Tensor right = ops::moveAxis(inputs[1], axes_.values()[1], 1);
  if (normalize_) {
    left = unitLength(left, -1);
    right = unitLength(right, 1);
  }
  const Shape rows = left.shape().slice(1, -1);
  const Shape columns = right.shape().slice(2);
  const Tensor product = ops::matmul(ops::reshape(left, {left.shape()[0], rows.product(), left.shape().back()}),
                                     ops::reshape(right, right.shape().slice(0, 2) + Shape{columns.product()}));
  const Shape sample = rows + columns;
  return ops::reshape(product, Shape{product.shape()[0]} + (sample.rank() == 0 ? Shape{1} : sample));
}

}  // namespace lamina
