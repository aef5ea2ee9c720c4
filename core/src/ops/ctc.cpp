#include "core/ctc.hpp"

#include <lamina/core/ops.hpp>

#include <limits>

namespace lamina::detail {

Tensor ctcCost(const Transcription& wanted, const Tensor& logits) {
  using namespace ops;
  constexpr float never = -1e30F;  // an infinity would have no gradient
  const Tensor& labels = wanted.labels;
  const Dim samples = labels.shape()[0];

  // A path goes through the labels with a blank before, between and after them.
  const Tensor spaced = reshape(stack({labels * 0 + wanted.blank, labels}, -1), {samples, labels.shape()[1] * 2});
  const Tensor states = pad(spaced, {}, {1}, {.value = static_cast<float>(wanted.blank)});
  const Tensor places = arange(states.shape()[1]);
  const auto shifted = [](const Tensor& x, int by) {
    return sliceAxis(pad(x, {by}, {0}, {.value = never}), 1, {0, x.shape()[1].value()});
  };
  const Tensor maySkipBlank =
      logicalAnd(notEqual(states, wanted.blank), notEqual(states, shifted(cast(states, DType::Float32), 2)));
  const Tensor isState = equal(expandDims(states, 1), expandDims(arange(logits.shape()[2]), -1));
  Tensors items{moveAxis(matmul(maximum(logSoftmax(logits), never), isState), 1, 0)};
  if (wanted.stepCounts)
    items.push_back(less(reshape(arange(logits.shape()[1]), {logits.shape()[1], 1, 1}), *wanted.stepCounts));

  const auto advance = [&](const ScanValues& before) {
    const Tensor& reached = before.carries[0];
    const Tensor ways = stack({reached, shifted(reached, 1), where(maySkipBlank, shifted(reached, 2), never)});
    const Tensor next = logSumExp(ways, {0}) + before.items[0];
    return ScanValues{{wanted.stepCounts ? where(before.items[1], next, reached) : next}};
  };
  // Before the first step it stands at the first blank, where it may stay.
  const Tensor start = broadcastTo(where(equal(places, 0), 0.0F, never), states.shape());
  const Tensor reached = scan(advance, {{start}, items}).carries[0];
  const Tensor last = wanted.labelCounts * 2;
  const Tensor cost = -logSumExp(where(logicalOr(equal(places, last), equal(places, last - 1)), reached, never), {1});
  return where(less(cost, -never / 2), cost, std::numeric_limits<float>::infinity());
}

}  // namespace lamina::detail
