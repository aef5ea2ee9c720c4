#include <lamina/core/ops.hpp>
#include <lamina/layers/merging.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "engine/statistics.hpp"
#include "layers/mask_quirks.hpp"

#include <algorithm>
#include <array>
#include <numeric>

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

void checkBatchesMatch(const Shapes& inputs) {
  for (const Shape& input : inputs) {
    if (!input.front().isCompatibleWith(inputs[0].front())) {
      fail<ShapeError>("the inputs {} and {} have different batch sizes", inputs[0], input);
    }
  }
}

/// Keras 3's Multiply, Maximum and Minimum leave out an input at the steps where it is masked.
Tensor mergeUnmasked(MergeKind kind, const Tensors& inputs, const Masks& masks) {
  const auto combine = combinerOf(kind).combine;
  const auto keptIn = [&](std::size_t index) {
    return masks[index] ? Mask(ops::expandDims(*masks[index], -1)) : std::nullopt;
  };
  Mask kept = keptIn(0);
  Tensor result = kind == MergeKind::Multiply && kept ? ops::where(*kept, inputs[0], 1) : inputs[0];
  for (std::size_t index = 1; index < inputs.size(); ++index) {
    const Mask own = keptIn(index);
    const Tensor x =
        own ? ops::where(*own, inputs[index], kind == MergeKind::Multiply ? Operand(1) : result) : inputs[index];
    result = combine(kept && kind != MergeKind::Multiply ? ops::where(*kept, result, x) : result, x);
    kept = kept && own ? Mask(ops::logicalOr(*kept, *own)) : std::nullopt;
  }
  return kind == MergeKind::Multiply && kept ? ops::where(*kept, result, 0) : result;
}

}  // namespace

std::string ElementwiseMerge::className() const { return combinerOf(kind_).className; }

void ElementwiseMerge::checkInputs(const Shapes& inputs) const {
  if (kind_ == MergeKind::Subtract) checkInputCount(inputs, 2);
  if (inputs.empty()) throw ShapeError("expected at least one input");
}

// As in Keras, only the first call checks this, so that a constant with a batch of 1 goes with any batch.
void ElementwiseMerge::build(const Shapes& inputs, Builder& /*builder*/) const { checkBatchesMatch(inputs); }

Tensor ElementwiseMerge::merge(const Tensors& inputs, Context& context) const {
  const int rank = std::ranges::max(inputs, {}, &Tensor::rank).rank();
  Tensors aligned = inputs;
  Masks masks = context.masks();
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].rank() < rank) masks[index].reset();  // Keras loses it in the reshaping
    while (aligned[index].rank() < rank) aligned[index] = ops::expandDims(aligned[index], 1);
  }
  const bool skipsMasked = kind_ == MergeKind::Multiply || kind_ == MergeKind::Maximum || kind_ == MergeKind::Minimum;
  if (skipsMasked && MaskRules(hasOldMaskRules()).mergeSkipsMasked()) return mergeUnmasked(kind_, aligned, masks);
  const Tensor result = std::accumulate(aligned.begin() + 1, aligned.end(), aligned[0], combinerOf(kind_).combine);
  return kind_ == MergeKind::Average ? result / inputs.size() : result;
}

Masks ElementwiseMerge::computeMask(const Tensors& /*inputs*/, const Masks& masks) const {
  return {MaskRules(hasOldMaskRules()).ofElementwiseMerge(masks)};
}

void Concatenate::describe(Fields& fields) { fields("axis", axis_); }

Tensor Concatenate::merge(const Tensors& inputs, Context& /*context*/) const { return ops::concatenate(inputs, axis_); }

Masks Concatenate::computeMask(const Tensors& inputs, const Masks& masks) const {
  if (!hasAnyMask(masks)) return {};
  Tensors parts;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Tensor mask = masks[index].value_or(Tensor::of<bool>({}, {true}));
    if (mask.rank() < inputs[index].rank()) mask = ops::expandDims(mask, -1);
    parts.push_back(ops::broadcastTo(mask, inputs[index].shape()));
  }
  return {MaskRules(hasOldMaskRules()).ofConcatenation(ops::concatenate(parts, axis_))};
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
    left = unitLength(left, {-1}, 1e-7F);
    right = unitLength(right, {1}, 1e-7F);
  }
  const Shape rows = left.shape().slice(1, -1);
  const Shape columns = right.shape().slice(2);
  const Tensor product = ops::matmul(ops::reshape(left, {left.shape()[0], rows.product(), left.shape().back()}),
                                     ops::reshape(right, right.shape().slice(0, 2) + Shape{columns.product()}));
  const Shape sample = rows + columns;
  return ops::reshape(product, Shape{product.shape()[0]} + (sample.rank() == 0 ? Shape{1} : sample));
}

}  // namespace lamina
