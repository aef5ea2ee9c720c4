// How Python calls each class of layer, as reading a call and writing one must agree on it.
#pragma once

#include <lamina/layers/layer.hpp>

#include <string_view>
#include <vector>

namespace lamina::detail {

// Arguments for what Keras 3 cannot be told, and so refuses. See `CallQuirks`.
inline constexpr std::string_view alwaysTrainingKey = "always_training";
inline constexpr std::string_view clearsMasksKey = "clears_input_masks";
inline constexpr std::string_view ignoreMaskKey = "ignore_mask";

template <class Kind>
bool is(const Layer& layer) {
  return dynamic_cast<const Kind*>(&layer) != nullptr;
}

bool isRecurrent(const Layer& layer);

struct CallSignature {
  std::vector<std::string_view> names;  ///< Of the first few parameters, which a call may give by position
  std::size_t inputCount = 1;           ///< How many of those hold what lamina takes as inputs
};

CallSignature signatureOf(const Layer& layer);

/// Such a layer is causal unless its call says otherwise, and has "decoder_" before its masks' names.
bool isHubDecoder(const Layer& layer);

/// Whether it takes the masks off its inputs, for all the layers that read them later.
bool keras3ClearsInputMasks(const Layer& layer);

/// Whether it has a parameter named `mask`. A class of the user's is taken to.
bool takesMask(const Layer& layer);

/// Keras 3 hands a recurrent layer the mask of its input only if that is its one tensor.
template <class Value>
bool keras3IgnoresMask(const Layer& layer, const CallArguments<Value>& arguments) {
  return isRecurrent(layer) && !arguments.initialState.empty() && !arguments.mask;
}

}  // namespace lamina::detail
