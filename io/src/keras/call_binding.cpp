#include "keras/call_binding.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/categories.hpp>
#include <lamina/layers/merging.hpp>
#include <lamina/layers/recurrent.hpp>

#include "core/fail.hpp"
#include "keras/canonical.hpp"
#include "layers/operation.hpp"
#include "models/model_graph.hpp"
#include "models/unknown_layer.hpp"

namespace lamina::detail {
namespace {

// Arguments for what Keras 3 cannot be told: it overrides `training=True`, a recurrent layer that is given a state
// ignores the mask that comes with its input, and MultiHeadAttention takes the masks off its inputs.
constexpr std::string_view clearsMasksKey = "clears_input_masks";
constexpr std::string_view alwaysTrainingKey = "always_training";
constexpr std::string_view ignoreMaskKey = "ignore_mask";

template <class Kind>
bool is(const Layer& layer) {
  return dynamic_cast<const Kind*>(&layer) != nullptr;
}

bool isRecurrent(const Layer& layer) { return is<Recurrent>(layer) || is<Bidirectional>(layer); }

/// Keras 3 hands a recurrent layer the mask of its input only if that is its one tensor.
template <class Value>
bool keras3IgnoresMask(const Layer& layer, const CallArguments<Value>& arguments) {
  return isRecurrent(layer) && !arguments.initialState.empty() && !arguments.mask;
}

/// From the config of a recurrent layer, or of a Bidirectional one.
bool isStateful(const Config& config) {
  return config.contains("layer") ? isStateful(config.get<Config>("layer").get<Config>("config"))
                                  : config.get("stateful", false);
}

/// Python's names for the first few parameters, which a call may give by position.
std::vector<std::string_view> parameterNames(const Layer& layer) {
  if (is<HeadedAttention>(layer)) return {"query", "value", "key"};
  if (is<CategoryEncoding>(layer)) return {"inputs", "count_weights"};
  return isRecurrent(layer) ? std::vector<std::string_view>{"sequences", "initial_state"}
                            : std::vector<std::string_view>{"inputs"};
}

class Binder {
 public:
  Binder(const Layer& layer, const Dialect& dialect, bool isSketch,
         const std::function<Symbol(const Reference&)>& resolve)
      : layer_(&layer), dialect_(dialect), isSketch_(isSketch), resolve_(&resolve) {
    options.quirks.clearsInputMasks = is<MultiHeadAttention>(layer) && !dialect.isBefore({3, 8, 0});
  }

  /// Refuses the calls in which Keras 2 computed something that lamina does not.
  void checkKeras2Agrees() const {
    if (dialect_.generation() != 2 || inputs.empty() || isSketch_) return;
    if (is<Operation>(*layer_) && layer_->className() == "Mean" && inputs[0].dtype() != DType::Float32) {
      throw FormatError("lamina does not support TensorFlow's mean of integers, which truncates");
    }
    if (layer_->className() == "GroupNormalization" && (options.mask || LayerAccess::mask(inputs[0]))) {
      throw FormatError("lamina does not support Keras 2's GroupNormalization with a mask");
    }
    if (!options.initialState.empty() && isStateful(layer_->config())) {
      throw FormatError("lamina does not support Keras 2's stateful layers with an initial state");
    }
  }

  void bind(const SavedCall& call) {
    if (call.isOfOperation || is<Operation>(*layer_) || is<UnknownLayer>(*layer_)) {
      for (const Reference& reference : referencesIn(call)) inputs.push_back((*resolve_)(reference));
      return;
    }
    const std::vector<std::string_view> names = parameterNames(*layer_);
    if (call.args.size() > names.size()) {
      fail<FormatError>("it is called with {} positional arguments", call.args.size());
    }
    Config arguments = call.kwargs;
    for (std::size_t index = 0; index < call.args.size(); ++index) arguments.set(names[index], call.args[index]);
    for (const std::string_view name : names) {
      if (name == "initial_state") continue;
      for (const Symbol& input : inputsOf(arguments.get<ConfigValue>(name, {}))) inputs.push_back(input);
      arguments.erase(name);
    }
    for (const auto& [key, value] : arguments) {
      if (!value.isNull() && !bindOption(key, value, call) && value != false) {
        fail<FormatError>("lamina does not know its call argument {}", quote(key));
      }
    }

    if (!isRecurrent(*layer_)) return;
    if (inputs.size() > 1) {  // Keras 2 lists the states among the inputs
      options.initialState.assign(inputs.begin() + 1, inputs.end());
      inputs.erase(inputs.begin() + 1, inputs.end());
    }
    if (call.isFromKeras3 && !arguments.contains(ignoreMaskKey)) {
      options.quirks.ignoreMask = keras3IgnoresMask(*layer_, options);
    }
  }

  Symbols inputs;
  CallOptions options;

 private:
  /// False if there is no such option.
  bool bindOption(std::string_view key, const ConfigValue& value, const SavedCall& call) {
    if (key == "training") {
      if (call.obeysTraining) options.training = value.as<bool>();
    } else if (key == alwaysTrainingKey) {
      options.training = true;
    } else if (key == clearsMasksKey) {
      options.quirks.clearsInputMasks = value.as<bool>();
    } else if (key == ignoreMaskKey) {
      options.quirks.ignoreMask = value.as<bool>();
    } else if (key == "initial_state") {
      options.initialState = tensors(value);
    } else if (key == "mask" || key == "query_mask") {
      bindMask(untagged(value));
    } else if (key == "value_mask") {
      options.valueMask = tensor(value);
    } else if (key == "attention_mask") {
      options.attentionMask = tensor(value);
    } else if (key == "reverse") {
      options.reverse = value.as<bool>();
    } else if (key == "use_causal_mask") {
      options.useCausalMask = value.as<bool>();
    } else if (key == "return_attention_scores") {
      options.returnAttentionScores = value.as<bool>();
    } else {
      // Some releases record the key's mask, which comes with it anyway.
      return key == "key_mask" && dialect_.generation() == 3 && dialect_.isBefore({3, 15, 0}) && !inputs.empty() &&
             (isSketch_ || LayerAccess::mask(inputs.back()));
    }
    return true;
  }

  void bindMask(const ConfigValue& value) {
    // For these, Keras records the masks that come with the inputs anyway.
    if (!asReference(value) && (is<MergingLayer>(*layer_) || is<Model>(*layer_))) return;
    const ConfigValue::List masks = value.isList() ? value.list() : ConfigValue::List{value};
    if (!masks.empty() && !masks[0].isNull()) options.mask = tensor(masks[0]);
    if (masks.size() > 1 && !masks[1].isNull()) options.valueMask = tensor(masks[1]);
  }

  Symbol tensor(const ConfigValue& value) const {
    const Symbols found = tensors(value);
    if (found.size() != 1) fail<FormatError>("expected one tensor as an argument, but got {}", found.size());
    return found[0];
  }

  /// A dictionary goes to a model's inputs by name, even if the model lists them in another order.
  Symbols inputsOf(const ConfigValue& value) const {
    const auto* model = dynamic_cast<const Model*>(layer_);
    if (model == nullptr || !model->isBuilt() || !value.isConfig() || asReference(value)) return tensors(value);
    Symbols symbols;
    for (const std::string& name : model->inputNames()) {
      const Symbols named = tensors(value.config().at(name));
      symbols.insert(symbols.end(), named.begin(), named.end());
    }
    return symbols;
  }

  Symbols tensors(const ConfigValue& value) const {
    checkHoldsOnlyTensors(value);
    Symbols symbols;
    for (const Reference& reference : referencesIn(value)) symbols.push_back((*resolve_)(reference));
    return symbols;
  }

  /// A constant among the inputs would otherwise be left out without a word.
  static void checkHoldsOnlyTensors(const ConfigValue& value) {
    if (value.isNull() || asReference(value)) return;
    const ConfigValue plain = untagged(value);
    if (plain.isList()) {
      for (const ConfigValue& item : plain.list()) checkHoldsOnlyTensors(item);
    } else if (plain.isConfig()) {
      for (const Config::Entry& entry : plain.config()) checkHoldsOnlyTensors(entry.value);
    } else {
      fail<FormatError>("expected another layer's output, but it is called with the constant {:.80}", plain.toString());
    }
  }

  const Layer* layer_;
  Dialect dialect_;
  bool isSketch_;
  const std::function<Symbol(const Reference&)>* resolve_;
};

ConfigValue::List positionalArguments(const Layer& layer, const ConfigValue::List& inputs) {
  if (const auto* operation = dynamic_cast<const Operation*>(&layer)) return operation->arguments(inputs);
  if (is<HeadedAttention>(layer)) return inputs;
  if (is<CategoryEncoding>(layer)) return {inputs.begin(), inputs.begin() + 1};
  if (is<MergingLayer>(layer)) return ConfigValue::List(1, inputs);
  const auto* model = dynamic_cast<const Model*>(&layer);
  return ConfigValue::List(
      1, pack(inputs, model != nullptr ? ModelGraph::of(*model).inputs().keys() : std::vector<std::string>()));
}

void writeMasks(const Layer& layer, const CallArguments<ConfigValue>& arguments, Config& keywords) {
  if (is<SingleHeadAttention>(layer) && (arguments.mask || arguments.valueMask)) {
    return keywords.set("mask", ConfigValue::List{arguments.mask, arguments.valueMask});
  }
  if (arguments.mask) keywords.set(is<HeadedAttention>(layer) ? "query_mask" : "mask", *arguments.mask);
  if (arguments.valueMask) keywords.set("value_mask", *arguments.valueMask);
  if (arguments.attentionMask) keywords.set("attention_mask", *arguments.attentionMask);
}

}  // namespace

BoundCall bindCall(const Layer& layer, const SavedCall& call, const Dialect& dialect, bool isSketch,
                   const std::function<Symbol(const Reference&)>& resolve) {
  Binder binder(layer, dialect, isSketch, resolve);
  withContext([&] { return label(layer); },
              [&] {
                binder.bind(call);
                binder.checkKeras2Agrees();
              });
  return {std::move(binder.inputs), std::move(binder.options)};
}

Config writeCall(const Layer& layer, const ConfigValue::List& inputs, const CallArguments<ConfigValue>& arguments) {
  const auto* operation = dynamic_cast<const Operation*>(&layer);
  Config keywords = operation != nullptr ? operation->keywords(inputs) : Config();
  writeMasks(layer, arguments, keywords);
  if (!arguments.initialState.empty()) keywords.set("initial_state", arguments.initialState);
  if (arguments.useCausalMask) keywords.set("use_causal_mask", true);
  if (arguments.returnAttentionScores) keywords.set("return_attention_scores", true);
  if (arguments.training) keywords.set(*arguments.training ? alwaysTrainingKey : "training", *arguments.training);
  if (arguments.reverse) keywords.set("reverse", true);
  if (is<CategoryEncoding>(layer) && inputs.size() > 1) keywords.set("count_weights", inputs[1]);
  if (arguments.quirks.ignoreMask != keras3IgnoresMask(layer, arguments))
    keywords.set(ignoreMaskKey, arguments.quirks.ignoreMask);
  if (arguments.quirks.clearsInputMasks != is<MultiHeadAttention>(layer)) {
    keywords.set(clearsMasksKey, arguments.quirks.clearsInputMasks);
  }
  Config call{{"args", positionalArguments(layer, inputs)}, {"kwargs", keywords}};
  if (arguments.training == false) call.set(fixedModeKey, true);
  return call;
}

ConfigValue pack(const ConfigValue::List& values, const std::vector<std::string>& keys) {
  if (keys.empty()) return values.size() == 1 ? values[0] : ConfigValue(values);
  Config named;
  for (std::size_t index = 0; index < keys.size(); ++index) named.set(keys[index], values[index]);
  return named;
}

}  // namespace lamina::detail
