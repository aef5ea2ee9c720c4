#include "layers/mask_quirks.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "layers/call_arguments.hpp"

namespace lamina::detail {

Masks masksNamedBy(const ForwardOptions& options, std::size_t inputs) {
  if (options.inputMasks.size() > inputs) {
    fail<ValueError>("it got {} for {}", countOf(options.inputMasks.size(), "mask"), countOf(inputs, "input"));
  }
  Masks named = namedMasks(options, inputs);
  for (Mask& mask : named) mask = mask ? Mask(ops::cast(*mask, DType::Bool)) : std::nullopt;
  return named;
}

CallMasks masksOfCall(const Masks& own, const ForwardOptions& options) {
  const CallQuirks& quirks = options.quirks;
  Masks effective = masksNamedBy(options, own.size());
  for (std::size_t input = 0; input < own.size(); ++input) {
    if (!effective[input] && !quirks.dropsMasks) effective[input] = own[input];
  }
  return {effective, quirks.ignoreMask ? Masks(own.size()) : effective, quirks.passesOwnMask ? own : effective};
}

Visibility::Hiding MaskRules::hidingInAttention(bool isFusedInKeras) const {
  return !isFusedInKeras && softmaxZeroesMasked() ? Visibility::Hiding::ReplaceAndZero : Visibility::Hiding::Replace;
}

Mask MaskRules::ofElementwiseMerge(const Masks& masks) const {
  const auto combine = areOld_ ? ops::logicalAnd : ops::logicalOr;
  Mask merged;
  for (const Mask& mask : masks) {
    if (!mask && !areOld_) return std::nullopt;
    if (mask) merged = merged ? combine(*merged, *mask) : *mask;
  }
  return merged;
}

Tensor MaskRules::ofConcatenation(const Tensor& elements) const {
  return (areOld_ ? ops::all : ops::any)(elements, {-1}, false);
}

Mask MaskRules::ofDistributed(const Mask& input, const Mask& inner) const {
  if (!areOld_) return input;
  if (inner) return inner;
  Mask steps = input;
  while (steps && steps->rank() > 2) steps = ops::any(*steps, {-1});
  return steps;
}

}  // namespace lamina::detail
