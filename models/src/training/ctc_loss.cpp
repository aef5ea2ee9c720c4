#include "training/ctc_loss.hpp"

#include <lamina/core/ops.hpp>
#include "core/ctc.hpp"

namespace lamina::detail {

using namespace ops;

Scores ctcLoss(const Tensor& target, const Tensor& logits) {
  if (target.rank() != 2 || logits.rank() != 3) {
    fail<ShapeError>("it needs targets of (samples, length) and logits of (samples, steps, classes), but got {} and {}",
                     target.shape(), logits.shape());
  }
  const Tensor labels = labelsFor(target, expandDims(target, -1));
  Scores scores(ctcCost({labels, sum(notEqual(labels, 0), {1}, true)}, logits));
  scores.labelsAreValid = areClasses(labels, logits);
  return scores;
}

}  // namespace lamina::detail
