#include "keras/read/call_binding.hpp"

#include "core/fail.hpp"
#include "keras/dialects/call_signature.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/structure.hpp"
#include "layers/constant.hpp"
#include "layers/mask_quirks.hpp"
#include "layers/operation.hpp"
#include "layers/registry.hpp"
#include "models/model_graph.hpp"
#include "models/unknown_layer.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/merging.hpp>

namespace lamina::detail {
namespace {

/// From the config of a recurrent layer, or of a Bidirectional one.
bool isStateful(const Config& config) {
  return config.contains("layer") ? isStateful(config.get<Config>("layer").get<Config>("config"))
                                  : config.get("stateful", false);
}

/// All of a call's arguments by name.
Config argumentsOf(const SavedCall& call, const CallSignature& signature) {
  if (call.args.size() > signature.names.size()) {
    fail<FormatError>("it is called with {} positional arguments", call.args.size());
  }
  Config arguments = call.kwargs;
  for (std::size_t index = 0; index < call.args.size(); ++index)
    arguments.set(signature.names[index], call.args[index]);
  for (const std::string_view first : {"inputs", "sequence", "x", "data"}) {  // as other classes name it
    if (!arguments.contains(signature.names[0])) renameKey(arguments, first, signature.names[0]);
  }
  return arguments;
}

/// A dictionary goes to a model's inputs by name, even if the model lists them in another order or takes only some.
ConfigValue::List forInputsOf(const Model& model, const ConfigValue& value) {
  if (!model.isBuilt() || !value.isConfig() || value.config().contains("class_name")) return flatten(value);
  const ModelGraph& graph = ModelGraph::of(model);
  std::vector<std::string> names = model.inputNames();
  if (graph.inputForm().isConfig()) {
    names.clear();
    for (const Config::Entry& entry : graph.inputForm().config()) names.push_back(entry.key);
  }
  const bool hasKeys = graph.inputForm().isConfig() || !graph.inputs().keys().empty();
  if (!hasKeys && !std::ranges::all_of(names, [&](const std::string& name) { return value.config().contains(name); })) {
    return flatten(value);
  }
  ConfigValue::List chosen;
  for (const std::string& name : names) chosen.push_back(value.config().at(name));
  return flatten(chosen);
}

class Binder {
 public:
  Binder(const Layer& layer, const Dialect& dialect, bool isSketch,
         const std::function<Symbol(const Reference&)>& resolve)
      : layer_(&layer), dialect_(dialect), isSketch_(isSketch), resolve_(&resolve) {
    options.quirks.clearsInputMasks = keras3ClearsInputMasks(layer) && !dialect.isBefore({3, 8, 0});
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
    const CallSignature signature = signatureOf(*layer_);
    Config arguments = argumentsOf(call, signature);
    for (const std::string_view name : std::span(signature.names).first(signature.inputCount)) {
      bindInputs(arguments.get<ConfigValue>(name, {}));
      arguments.erase(name);
    }
    if (call.isFromKeras3 && call.args.size() < inputs.size() &&
        (is<HeadedAttention>(*layer_) || isRecurrent(*layer_))) {
      options.quirks.positionalInputs = static_cast<std::uint8_t>(call.args.size());
    }
    for (const auto& [key, value] : arguments) {
      if (key == "mask") {
        bindMask(value, call);
      } else if (!value.isNull() && !bindHubOption(key, value) && !bindOption(key, value, call) && value != false) {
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
  using OptionalSymbols = std::vector<std::optional<Symbol>>;

  void bindInputs(const ConfigValue& value) {
    const auto* model = dynamic_cast<const Model*>(layer_);
    for (const std::optional<Symbol>& input :
         symbolsOf(model != nullptr ? forInputsOf(*model, value) : flatten(value))) {
      if (input) inputs.push_back(*input);
    }
  }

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
      bindStates(value);
    } else if (key == "query_mask") {
      bindQueryMask(tensor(value));
    } else if (key == "value_mask") {
      options.valueMask = tensor(value);
    } else if (key == "key_mask" && is<HeadedAttention>(*layer_) && inputs.size() >= 2) {
      if (inputs.size() == 2) inputs.push_back(inputs[1]);
      options.inputMasks = {{}, {}, tensor(value)};
    } else if (key == "attention_mask") {
      options.attentionMask = tensor(value);
    } else if (key == "reverse") {
      options.reverse = value.as<bool>();
    } else if (key == "use_causal_mask") {
      options.useCausalMask = value.as<bool>();
    } else if (key == "return_attention_scores") {
      options.returnAttentionScores = value.as<bool>();
    } else {
      return false;
    }
    return true;
  }

  bool bindHubOption(std::string_view key, const ConfigValue& value) {
    if (!isHubLayer(*layer_)) return false;
    if (key == "padding_mask" || key == "decoder_padding_mask") {
      options.paddingMask = tensor(value);
    } else if (key == "decoder_attention_mask") {
      options.attentionMask = tensor(value);
    } else if (key == "encoder_padding_mask") {
      options.encoderPaddingMask = tensor(value);
    } else if (key == "encoder_attention_mask") {
      options.encoderAttentionMask = tensor(value);
    } else if (key == "use_causal_mask") {
      options.seesLaterSteps = !value.as<bool>();
    } else if (key == "start_index") {
      options.startIndex = withContext(key, [&] { return value.as<int>(); });
    } else {
      return false;
    }
    return true;
  }

  void bindStates(const ConfigValue& value) {
    // Keras 2 saves a list of constant matrices as it would one array.
    const std::optional<Tensor> array = value.isList() ? asConstant(value) : std::nullopt;
    for (const std::optional<Symbol>& state : symbolsOf(array && array->rank() > 2 ? value.list() : flatten(value))) {
      if (state) options.initialState.push_back(*state);
    }
  }

  /// Keras 3 passes on the mask that comes with the query, and since 3.8 MultiHeadAttention heeds no other.
  void bindQueryMask(const Symbol& mask) {
    const bool isKeras = !dialect_.isFirstLamina();
    if (isKeras && is<MultiHeadAttention>(*layer_) && !dialect_.isBefore({3, 8, 0})) return;
    options.mask = mask;
    options.quirks.passesOwnMask = isKeras && !is<MultiHeadAttention>(*layer_);
  }

  void bindMask(const ConfigValue& value, const SavedCall& call) {
    // Some releases record the masks that come with a merging layer's inputs.
    if (is<MergingLayer>(*layer_) && !asReference(value)) return;
    OptionalSymbols masks = symbolsOf(flatten(value));
    const bool namesAny = hasAnyMask(masks);
    CallQuirks& quirks = options.quirks;
    if (!call.isFromKeras3 && dialect_.usesMasks()) {
      // Whatever it was given, None too, Keras 2 did not look for others.
      (dialect_.isStandalone() && !namesAny ? quirks.ignoreMask : quirks.dropsMasks) = true;
    }
    if (!dialect_.isFirstLamina()) {
      quirks.dropsMasks = quirks.dropsMasks || (is<SingleHeadAttention>(*layer_) && !value.isNull());
      quirks.attachesMasks = is<Model>(*layer_) && (namesAny || quirks.dropsMasks);
      // Keras 3 looks only among the keywords for the mask to pass on.
      quirks.passesOwnMask = call.isFromKeras3 && namesAny && !call.kwargs.contains("mask") && !is<Model>(*layer_);
    }
    masks.resize(std::max<std::size_t>(inputs.size(), 1));
    // A list of nothing but None is kept too, since it stops Keras 3 from naming the inputs' masks itself.
    const bool isListOfNone = call.isFromKeras3 && !namesAny && !value.isNull();
    if (is<Model>(*layer_) && ((masks.size() > 1 && namesAny) || isListOfNone)) {
      options.inputMasks = std::move(masks);
      return;
    }
    options.mask = masks[0];
    if (masks.size() > 1 && !isRecurrent(*layer_)) options.valueMask = masks[1];
  }

  Symbol tensor(const ConfigValue& value) const {
    const OptionalSymbols found = symbolsOf(flatten(value));
    if (found.size() != 1 || !found[0])
      fail<FormatError>("expected one tensor as an argument, but got {}", found.size());
    return *found[0];
  }

  /// Nothing for each null.
  OptionalSymbols symbolsOf(const ConfigValue::List& leaves) const {
    OptionalSymbols symbols;
    for (const ConfigValue& leaf : leaves) {
      if (const std::optional<Reference> reference = asReference(leaf)) {
        symbols.emplace_back((*resolve_)(*reference));
      } else if (const std::optional<Tensor> constant = leaf.isNumber() ? std::nullopt : asConstant(leaf)) {
        symbols.emplace_back(ConstantLayer::make(*constant));
      } else if (leaf.isNull()) {
        symbols.emplace_back();
      } else {
        fail<FormatError>("expected a tensor, but it is called with the constant {:.80}", leaf.toString());
      }
    }
    return symbols;
  }

  const Layer* layer_;
  Dialect dialect_;
  bool isSketch_;
  const std::function<Symbol(const Reference&)>* resolve_;
};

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

}  // namespace lamina::detail
