#include "training/ctc_loss.hpp"

#include <lamina/core/ops.hpp>

#include <limits>

namespace lamina::detail {

using namespace ops;

Scores ctcLoss(const Tensor& target, const Tensor& logits) {
  if (target.rank() != 2 || logits.rank() != 3) {
    fail<ShapeError>("it needs targets of (samples, length) and logits of (samples, steps, classes), but got {} and {}",
                     target.shape(), logits.shape());
  }
  constexpr float never = -1e30F;  // an infinity would have no gradient
  const Tensor labels = labelsFor(target, expandDims(target, -1));
  const Dim samples = labels.shape()[0];

  // A path goes through the labels with a blank before, between and after them.
  const Tensor spaced = reshape(stack({labels * 0, labels}, -1), {samples, labels.shape()[1] * 2});
  const Tensor states = concatenate({spaced, cast(Tensor::zeros({samples, 1}), DType::Int64)}, 1);
  const Tensor places = arange(states.shape()[1]);
  const auto shifted = [](const Tensor& x, int by) {
    return sliceAxis(pad(x, {by}, {0}, {.value = never}), 1, {0, x.shape()[1].value()});
  };
  const Tensor maySkipBlank =
      logicalAnd(notEqual(states, 0), notEqual(states, shifted(cast(states, DType::Float32), 2)));
  const Tensor isState = equal(expandDims(states, 1), expandDims(arange(logits.shape()[2]), -1));
  const Tensor emissions = moveAxis(matmul(maximum(logSoftmax(logits), never), isState), 1, 0);

  const auto advance = [&](const ScanValues& before) {
    const Tensor& reached = before.carries[0];
    const Tensor ways = stack({reached, shifted(reached, 1), where(maySkipBlank, shifted(reached, 2), never)});
    return ScanValues{{logSumExp(ways, {0}) + before.items[0]}};
  };
  // Before the first step it stands at the first blank, where it may stay.
  const Tensor start = broadcastTo(where(equal(places, 0), 0.0F, never), states.shape());
  const Tensor reached = scan(advance, {{start}, {emissions}}).carries[0];
  const Tensor last = sum(notEqual(labels, 0), {1}, true) * 2;
  const Tensor loss = -logSumExp(where(logicalOr(equal(places, last), equal(places, last - 1)), reached, never), {1});
  Scores scores(where(less(loss, -never / 2), loss, std::numeric_limits<float>::infinity()));
  scores.labelsAreValid = areClasses(labels, logits);
  return scores;
}

}  // namespace lamina::detail
