// Going through the Symbols or Tensors among a call's arguments.
#pragma once

#include <lamina/layers/symbol.hpp>

#include <algorithm>
#include <type_traits>

namespace lamina::detail {

/// Applies `convert` to each of them.
template <class From, class Convert>
auto convertArguments(const CallArguments<From>& arguments, const Convert& convert) {
  using To = std::invoke_result_t<Convert, From>;
  const auto convertAny = [&](const std::optional<From>& value) {
    return value ? std::optional<To>(convert(*value)) : std::nullopt;
  };
  CallArguments<To> converted{.mask = convertAny(arguments.mask),
                              .training = arguments.training,
                              .valueMask = convertAny(arguments.valueMask),
                              .attentionMask = convertAny(arguments.attentionMask),
                              .useCausalMask = arguments.useCausalMask,
                              .returnAttentionScores = arguments.returnAttentionScores,
                              .reverse = arguments.reverse,
                              .quirks = arguments.quirks,
                              .paddingMask = convertAny(arguments.paddingMask),
                              .encoderPaddingMask = convertAny(arguments.encoderPaddingMask),
                              .encoderAttentionMask = convertAny(arguments.encoderAttentionMask),
                              .seesLaterSteps = arguments.seesLaterSteps,
                              .startIndex = arguments.startIndex};
  for (const From& state : arguments.initialState) converted.initialState.push_back(convert(state));
  for (const std::optional<From>& mask : arguments.inputMasks) converted.inputMasks.push_back(convertAny(mask));
  return converted;
}

/// For each of `count` inputs, the mask that the call names, in whichever way.
template <class Value>
std::vector<std::optional<Value>> namedMasks(const CallArguments<Value>& arguments, std::size_t count) {
  std::vector<std::optional<Value>> masks = arguments.inputMasks;
  masks.resize(count);
  if (arguments.mask && count > 0) masks[0] = arguments.mask;
  if (arguments.valueMask && count > 1) masks[1] = arguments.valueMask;
  return masks;
}

/// A call's inputs and then those, in the order in which Keras walks them: the positional ones, and the rest by name.
template <class Value>
std::vector<Value> operandsOf(std::vector<Value> inputs, const CallArguments<Value>& arguments) {
  const std::size_t count = inputs.size();
  const std::size_t positional = count <= 3 ? std::min<std::size_t>(arguments.quirks.positionalInputs, count) : count;
  const std::vector<Value> named(inputs.begin() + static_cast<std::ptrdiff_t>(positional), inputs.end());
  inputs.erase(inputs.end() - std::ssize(named), inputs.end());
  const auto add = [&](const std::optional<Value>& value) {
    if (value) inputs.push_back(*value);
  };
  const auto addInput = [&](std::size_t index) {
    if (index >= positional && index < count) inputs.push_back(named[index - positional]);
  };
  const bool masksFirst = arguments.quirks.walksMasksFirst;
  add(masksFirst ? arguments.mask : arguments.attentionMask);
  add(arguments.paddingMask);
  add(arguments.encoderAttentionMask);
  add(arguments.encoderPaddingMask);
  inputs.insert(inputs.end(), arguments.initialState.begin(), arguments.initialState.end());
  addInput(2);  // key
  std::ranges::for_each(arguments.inputMasks, add);
  if (count > 1) addInput(0);  // query
  if (!masksFirst) add(arguments.mask);
  addInput(count > 1 ? 1 : 0);  // value, or sequences
  add(arguments.valueMask);
  if (masksFirst) add(arguments.attentionMask);
  return inputs;
}

}  // namespace lamina::detail
