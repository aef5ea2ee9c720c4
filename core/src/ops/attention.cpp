#include "core/attention.hpp"

#include <lamina/core/ops.hpp>

#include "ir/lists.hpp"
#include "ops/composites.hpp"
#include "ops/rules.hpp"
#include "ops/scan.hpp"

namespace lamina::detail {
namespace {

using Hiding = Visibility::Hiding;

/// The steps of attention that its gradient needs too.
class AttentionTerms {
 public:
  AttentionTerms(const op::Attention& op, const Tensors& operands)
      : op_(&op), group_(static_cast<int>((operands[0].shape()[2] / operands[1].shape()[2]).value())) {
    keys = ops::repeat(operands[1], group_, 2);
    values = ops::repeat(operands[2], group_, 2);
    const Tensor scores = ops::einsum("bqhd,bkhd->bhqk", {operands[0], keys});

    const auto [masks, random] = splitAt(splitAt(operands, op::Attention::firstMask).second, op.masks);
    visible_ = visiblePairs(op.visibility, operands[0], keys);
    for (const Tensor& mask : masks) visible_ = visible_ ? ops::logicalAnd(*visible_, mask) : mask;
    if (visible_) visible_ = ops::broadcastTo(*visible_, scores.shape());
    if (op.dropout > 0) {
      const op::Random draws{scores.shape(), op.draws.seed, op.draws.stream};
      kept_ = ops::greaterEqual(apply(draws, random, {scores.shape()}), op.dropout);
    }

    const Hiding hiding = op.visibility.hiding;
    const Operand hidden =
        hiding == Hiding::Lower ? scores + Visibility::hiddenScore : Operand(Visibility::hiddenScore);
    shares = ops::softmax(visible_ ? ops::where(*visible_, scores, hidden) : scores);
    if (hiding == Hiding::ReplaceAndZero) shares = zeroIfHidden(shares);
  }

  Tensor zeroIfHidden(const Tensor& x) const { return visible_ ? ops::where(*visible_, x, 0.0F) : x; }
  Tensor dropped(const Tensor& x) const { return kept_ ? ops::where(*kept_, x / (1 - op_->dropout), 0.0F) : x; }

  /// The transpose of repeating the keys or the values for each head of queries.
  Tensor sumOverGroups(const Tensor& x) const {
    if (group_ == 1) return x;
    const Shape& shape = x.shape();
    return ops::sum(ops::reshape(x, {shape[0], shape[1], shape[2] / group_, group_, shape[3]}), {3});
  }

  Tensor keys;
  Tensor values;
  Tensor shares;  ///< Before the dropout

 private:
  const op::Attention* op_;
  int group_;
  std::optional<Tensor> visible_;
  std::optional<Tensor> kept_;
};

}  // namespace

std::optional<Tensor> visiblePairs(const Visibility& visibility, const Tensor& queries, const Tensor& keys) {
  if (!visibility.isCausal && !visibility.window) return std::nullopt;
  // Not `arange`, which would allocate them even where only shapes are wanted.
  const Tensor one = beside(queries, Tensor::of<std::int32_t>({}, {1}));
  const auto positions = [&](const Tensor& x) { return ops::cumsum(ops::broadcastTo(one, {x.shape()[1]})); };
  const Tensor later = ops::expandDims(positions(queries), -1) - positions(keys);
  if (!visibility.window) return ops::greaterEqual(later, 0);
  const Tensor isNear = ops::less(ops::abs(later), *visibility.window);
  return visibility.isCausal ? ops::logicalAnd(isNear, ops::greaterEqual(later, 0)) : isNear;
}

Tensors define(const op::Attention& op, const Tensors& operands) {
  const AttentionTerms terms(op, operands);
  return {ops::einsum("bhqk,bkhd->bqhd", {terms.dropped(terms.shares), terms.values})};
}

Tensors define(const op::AttentionGradient& op, const Tensors& operands) {
  const AttentionTerms terms(op.of, {operands.begin(), operands.end() - 1});
  const Tensor& cotangent = operands.back();
  const Tensor ofShares = terms.dropped(ops::einsum("bqhd,bkhd->bhqk", {cotangent, terms.values}));
  Tensor ofScores = terms.shares * (ofShares - ops::sum(ofShares * terms.shares, {-1}, true));
  if (op.of.visibility.hiding != Hiding::Lower) ofScores = terms.zeroIfHidden(ofScores);
  return {ops::einsum("bhqk,bkhd->bqhd", {ofScores, terms.keys}),
          terms.sumOverGroups(ops::einsum("bhqk,bqhd->bkhd", {ofScores, operands[0]})),
          terms.sumOverGroups(ops::einsum("bhqk,bqhd->bkhd", {terms.dropped(terms.shares), cotangent}))};
}

Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values, const Attending& options) {
  // One sample of keys may serve all the samples of queries, or the other way round.
  const Dim batch = broadcastShapes({queries.shape()[0]}, broadcastShapes({keys.shape()[0]}, {values.shape()[0]}))[0];
  Tensors operands;
  for (const Tensor& x : {queries, keys, values}) {
    operands.push_back(x.shape()[0] == 1 ? ops::broadcastTo(toFloat(x), x.shape().with(0, batch)) : toFloat(x));
  }
  for (const Tensor& mask : options.masks) operands.push_back(ops::cast(mask, DType::Bool));
  if (options.dropout > 0) operands = joined(operands, randomOperands(options.draws.key));
  const op::Attention op{
      options.visibility, options.masks.size(), options.dropout, {{}, options.draws.seed, options.draws.stream}};
  return applyComposite(op, operands)[0];
}

}  // namespace lamina::detail
