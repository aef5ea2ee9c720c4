#include "keras/call_binding.hpp"

#include <lamina/layers/merging.hpp>

#include "core/fail.hpp"
#include "keras/canonical.hpp"
#include "models/model_graph.hpp"

namespace lamina::detail {
namespace {

/// Keras 3 would override `training=True`, and silently compute something else. This argument makes it refuse instead.
constexpr std::string_view alwaysTrainingKey = "always_training";

class Binder {
 public:
  explicit Binder(const std::function<Symbol(const Reference&)>& resolve) : resolve_(&resolve) {}

  void bind(const Layer& layer, const SavedCall& call) {
    if (call.args.size() > 1) fail<FormatError>("it is called with {} positional arguments, not one", call.args.size());
    if (!call.args.empty()) inputs = inputsOf(layer, call.args[0]);
    for (const auto& [key, value] : call.kwargs) {
      if (key == "training") {
        if (call.obeysTraining) options.training = value.as<std::optional<bool>>();
      } else if (key == alwaysTrainingKey) {
        options.training = true;
      } else if (key == "inputs" && inputs.empty()) {
        inputs = inputsOf(layer, value);
      } else if (key == "initial_state") {
        options.initialState = tensors(value);
      } else if (key == "mask" && asReference(value)) {
        options.mask = tensors(value)[0];
      } else if (!value.isNull() && value != false && (key != "mask" || !tensors(value).empty())) {
        fail<FormatError>("lamina does not know its call argument {}", quote(key));
      }
    }
  }

  Symbols inputs;
  CallOptions options;

 private:
  /// A dictionary goes to a model's inputs by name, even if the model lists them in another order.
  Symbols inputsOf(const Layer& layer, const ConfigValue& value) const {
    const auto* model = dynamic_cast<const Model*>(&layer);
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

  const std::function<Symbol(const Reference&)>* resolve_;
};

}  // namespace

Symbols invokeSaved(const Layer& layer, const SavedCall& call, const std::function<Symbol(const Reference&)>& resolve) {
  Binder binder(resolve);
  withContext([&] { return label(layer); }, [&] { binder.bind(layer, call); });
  return layer.invoke(binder.inputs, binder.options);
}

Config writeCall(const Layer& layer, const ConfigValue::List& inputs, const CallArguments<ConfigValue>& arguments) {
  const auto* model = dynamic_cast<const Model*>(&layer);
  const ConfigValue first =
      dynamic_cast<const MergingLayer*>(&layer) != nullptr
          ? ConfigValue(inputs)
          : pack(inputs, model != nullptr ? ModelGraph::of(*model).inputs().keys() : std::vector<std::string>());
  Config keywords;
  if (arguments.mask) keywords.set("mask", *arguments.mask);
  if (!arguments.initialState.empty()) keywords.set("initial_state", arguments.initialState);
  if (arguments.training) keywords.set(*arguments.training ? alwaysTrainingKey : "training", *arguments.training);
  Config call{{"args", ConfigValue::List{first}}, {"kwargs", keywords}};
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
