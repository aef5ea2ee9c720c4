#include "keras/write/call_writer.hpp"

#include "keras/dialects/call_signature.hpp"
#include "keras/dialects/saved_call.hpp"
#include "keras/dialects/structure.hpp"
#include "layers/nesting.hpp"
#include "layers/operation.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/merging.hpp>
#include <lamina/layers/recurrent.hpp>

namespace lamina::detail {
namespace {

using States = std::span<const ConfigValue>;

/// Takes a layer's states off the front of the `rest`. Stacked cells have an entry for each cell.
ConfigValue::List takeStates(const Layer& layer, States& rest) {
  ConfigValue::List states;
  if (is<GatedCell>(layer)) {
    const std::size_t count = std::min<std::size_t>(layer.className().ends_with("LSTMCell") ? 2 : 1, rest.size());
    states.assign(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(count));
    rest = rest.subspan(count);
    return states;
  }
  for (const LayerPtr& inner : layersInside(layer)) {
    const ConfigValue::List own = takeStates(*inner, rest);
    if (is<StackedRNNCells>(layer) && own.size() > 1) {
      states.emplace_back(own);
    } else {
      states.insert(states.end(), own.begin(), own.end());
    }
  }
  return states;
}

ConfigValue statesOf(const Layer& layer, States all) {
  ConfigValue::List states = takeStates(layer, all);
  states.insert(states.end(), all.begin(), all.end());  // those of a layer of the user's
  return states;
}

/// The value of each parameter that holds inputs.
ConfigValue::List inputArguments(const Layer& layer, const ConfigValue::List& inputs) {
  if (const auto* operation = dynamic_cast<const Operation*>(&layer)) return operation->arguments(inputs);
  if (const auto* model = dynamic_cast<const Model*>(&layer))
    return ConfigValue::List(1, packInputs(inputs, ModelGraph::of(*model)));
  if (is<Cell>(layer)) return {inputs[0], statesOf(layer, States(inputs).subspan(1))};
  const bool takesList = is<MergingLayer>(layer) || (inputs.size() > 1 && signatureOf(layer).inputCount == 1);
  return takesList ? ConfigValue::List(1, inputs) : inputs;
}

void writeMasks(const Layer& layer, std::size_t inputCount, const CallArguments<ConfigValue>& arguments,
                Config& keywords) {
  const std::string side = isHubDecoder(layer) ? "decoder_" : "";
  if (arguments.attentionMask) keywords.set(side + "attention_mask", *arguments.attentionMask);
  if (arguments.paddingMask) keywords.set(side + "padding_mask", *arguments.paddingMask);
  if (arguments.encoderAttentionMask) keywords.set("encoder_attention_mask", *arguments.encoderAttentionMask);
  if (arguments.encoderPaddingMask) keywords.set("encoder_padding_mask", *arguments.encoderPaddingMask);
  const std::vector<std::optional<ConfigValue>> named = namedMasks(arguments, inputCount);
  const ConfigValue::List masks(named.begin(), named.end());
  const auto* model = dynamic_cast<const Model*>(&layer);
  const bool listsNones = arguments.quirks.dropsMasks || (model != nullptr && !arguments.inputMasks.empty());
  if (std::ranges::all_of(masks, &ConfigValue::isNull) && !listsNones) return;
  if (model != nullptr) {
    const ConfigValue packed = packInputs(masks, ModelGraph::of(*model));
    return keywords.set("mask", packed.isNull() ? masks : packed);  // a bare None would be no list
  }
  if (is<SingleHeadAttention>(layer)) return keywords.set("mask", ConfigValue::List{masks[0], masks[1]});
  if (!is<HeadedAttention>(layer)) return keywords.set("mask", masks.size() == 1 ? masks[0] : masks);
  for (std::size_t index = 0; index < masks.size(); ++index) {
    if (!masks[index].isNull()) keywords.set(signatureOf(layer).names.at(3 + index), masks[index]);
  }
}

}  // namespace

Config writeCall(const Layer& layer, const ConfigValue::List& inputs, const CallArguments<ConfigValue>& arguments) {
  const auto* operation = dynamic_cast<const Operation*>(&layer);
  Config keywords = operation != nullptr ? operation->keywords(inputs) : Config();
  ConfigValue::List positional = inputArguments(layer, inputs);
  while (operation == nullptr && positional.size() > arguments.quirks.positionalInputs) {
    keywords.set(signatureOf(layer).names.at(positional.size() - 1), positional.back());
    positional.pop_back();
  }
  writeMasks(layer, inputs.size(), arguments, keywords);
  if (!arguments.initialState.empty()) keywords.set("initial_state", statesOf(layer, arguments.initialState));
  // Given by position, a mask is heeded but not passed on.
  while (arguments.quirks.passesOwnMask && keywords.contains("mask")) {
    const std::string_view name = signatureOf(layer).names.at(positional.size());
    positional.push_back(keywords.get<ConfigValue>(name, {}));
    keywords.erase(name);
  }
  if (arguments.useCausalMask) keywords.set("use_causal_mask", true);
  if (arguments.seesLaterSteps) keywords.set("use_causal_mask", false);
  if (arguments.startIndex != 0) keywords.set("start_index", arguments.startIndex);
  if (arguments.returnAttentionScores) keywords.set("return_attention_scores", true);
  if (arguments.training) keywords.set(*arguments.training ? alwaysTrainingKey : "training", *arguments.training);
  if (arguments.reverse) keywords.set("reverse", true);
  if (arguments.quirks.ignoreMask != keras3IgnoresMask(layer, arguments)) {
    keywords.set(ignoreMaskKey, arguments.quirks.ignoreMask);
  }
  if (arguments.quirks.clearsInputMasks != keras3ClearsInputMasks(layer)) {
    keywords.set(clearsMasksKey, arguments.quirks.clearsInputMasks);
  }
  Config call{{"args", positional}, {"kwargs", keywords}};
  if (arguments.training == false) call.set(fixedModeKey, true);
  return call;
}

}  // namespace lamina::detail
