#pragma once

// How the releases of Keras differ in what they do with masks. A file's reader only says which rules hold: a call has
// its `CallQuirks`, and a layer either has the old rules of its class or not. Their effects are here, but for those
// that reach other calls of a model, which are in its `MaskFlow`, and for the few layers that once kept no mask at all.

#include <lamina/layers/context.hpp>

#include "core/visibility.hpp"

#include <algorithm>

namespace lamina::detail {

/// The masks are tensors or symbols.
template <class T>
bool hasAnyMask(const std::vector<std::optional<T>>& masks) {
  return std::ranges::any_of(masks, [](const std::optional<T>& mask) { return mask.has_value(); });
}

struct CallMasks {
  Masks effective;  ///< Those that it names, and otherwise those that came with its inputs
  Masks seen;       ///< By the layer's `forward`
  Masks passedOn;   ///< To its `computeMask`
};

/// From the masks that come with a call's inputs, and those that it names.
CallMasks masksOfCall(const Masks& own, const ForwardOptions& options);
/// Just those that it names, for each of so many inputs.
Masks masksNamedBy(const ForwardOptions& options, std::size_t inputs);

class MaskRules {
 public:
  explicit MaskRules(bool areOld) : areOld_(areOld) {}

  /// Whether a Softmax gives zeros where all is masked, rather than equal shares.
  bool softmaxZeroesMasked() const { return !areOld_; }
  /// The same for attention with heads, whose fused kernel in Keras has no Softmax layer.
  Visibility::Hiding hidingInAttention(bool isFusedInKeras) const;

  /// Whether a product, a maximum or a minimum leaves out the inputs that are masked.
  bool mergeSkipsMasked() const { return !areOld_; }
  Mask ofElementwiseMerge(const Masks& masks) const;
  /// From a mask for each element of the result.
  Tensor ofConcatenation(const Tensor& elements) const;

  /// For TimeDistributed, from the mask of its input and that which its layer gave.
  Mask ofDistributed(const Mask& input, const Mask& inner) const;

 private:
  bool areOld_;
};

}  // namespace lamina::detail
