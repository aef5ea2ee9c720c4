#include "layers/operation.hpp"

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "layers/evaluation.hpp"
#include "layers/sizes.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>

namespace lamina::detail {

namespace {

/// TensorFlow takes a bare list for a tensor, and Keras does not.
ConfigValue asArray(const ConfigValue& value) {
  const ConfigValue* first = &value;
  while (first->isList() && !first->list().empty()) first = first->list().data();
  if (!value.isList() || !(first->isNumber() || first->isBool()) ||
      std::ranges::any_of(value.list(), &ConfigValue::isConfig))
    return value;
  return Config{{"class_name", "__numpy__"},
                {"config", Config{{"value", value}, {"dtype", lamina::toString(tensorFromConfig(value).dtype())}}}};
}

}  // namespace

Tensor OperationCall::toTensor(const ConfigValue& value) const {
  if (!value.isConfig()) return tensorFromConfig(value);
  if (const std::optional<std::size_t> input = Operation::inputOf(value)) return inputs_->at(*input);
  const Config array = value.config().get<Config>("config");  // as Keras saves a NumPy array or a tensor
  return tensorFromConfig(array.at("value"), nearestDType(array.get<std::string>("dtype")));
}

Shape OperationCall::toSizes(const ConfigValue& value) const {
  if (!value.isList()) return value.isNull() ? Shape{None} : asSizes(toTensor(value));
  Shape sizes;
  for (const ConfigValue& item : value.list()) sizes = sizes + toSizes(item);
  return sizes;
}

Tensors OperationCall::tensors(std::string_view name) const {
  Tensors found;
  for (const ConfigValue& item : parameters_->at(name).list()) found.push_back(toTensor(item));
  return found;
}

std::vector<int> OperationCall::integers(std::string_view name) const {
  return value(name).isNumber() ? std::vector{get<int>(name)} : get<std::vector<int>>(name, {});
}

const OperationKind* findOperation(std::string_view className) {
  const auto found = std::ranges::find(operationKinds(), className, &OperationKind::className);
  return found != operationKinds().end() ? &*found : nullptr;
}

Operation::Operation(const OperationKind& kind, Config parameters, std::string name)
    : LayerOf(std::move(name)), kind_(&kind), parameters_(std::move(parameters)) {
  for (const auto& [key, value] : parameters_) {
    if (value.isNull() || value == false || std::ranges::count(kind.operands, key) != 0) continue;
    if (std::ranges::count(kind.options, key) == 0) {
      fail<ValueError>("lamina does not support its argument {}", quote(key));
    }
    if (holdsInput(value) && key != "newshape" && key != "shape" && key != "size" && key != "repeats") {
      fail<ValueError>("its argument {} must be a constant", quote(key));
    }
  }
}

bool Operation::holdsInput(const ConfigValue& parameter) {
  if (parameter.isList()) return std::ranges::any_of(parameter.list(), holdsInput);
  return inputOf(parameter).has_value();
}

std::optional<std::size_t> Operation::inputOf(const ConfigValue& value) {
  return value.isConfig() ? value.config().get<std::optional<std::size_t>>(inputKey, {}) : std::nullopt;
}

Tensors Operation::forward(const Tensors& inputs, Context& context) const {
  const auto run = [this](const Tensors& operands) { return kind_->run({parameters_, operands}); };
  if (Evaluation::of(context).computesValues() || std::ranges::none_of(inputs, hasUnknownSizes)) return run(inputs);
  constexpr std::array<std::string_view, 14> arithmetic{
      "Add",     "Subtract", "Multiply", "Divide",  "TrueDivide", "FloorDivide", "Mod",
      "Maximum", "Minimum",  "Prod",     "GetItem", "Stack",      "Unstack",     "Concatenate"};
  const bool isCast = kind_->className == "Cast";
  if ((isCast || std::ranges::count(arithmetic, kind_->className) != 0) && std::ranges::all_of(inputs, mayBeSizes)) {
    return computeWithUnknownSizes(run, inputs, isCast);
  }
  Tensors results = run(inputs);
  for (Tensor& result : results) result = TensorAccess::abstract(result.type());
  return results;
}

Config Operation::keywords(const ConfigValue::List& inputs) const {
  Config computed;
  for (const std::string_view key : kind_->options) {
    const ConfigValue* value = parameters_.find(key);
    if (value != nullptr && holdsInput(*value)) computed.set(key, filled(*value, inputs));
  }
  return computed;
}

Config Operation::config() const {
  Config options;
  for (const std::string_view key : kind_->options) {
    if (const ConfigValue* value = parameters_.find(key); value != nullptr && !holdsInput(*value))
      options.set(key, *value);
  }
  return options;
}

Masks Operation::computeMask(const Tensors& inputs, const Masks& masks) const {
  // Ops drop masks, but a cast that changes nothing gives back the very tensor that has one.
  if (kind_->className != "Cast" && kind_->className != "ConvertToTensor") return {};
  const std::string dtype(lamina::toString(inputs.at(0).dtype()));
  return parameters_.get("dtype", dtype) == dtype ? masks : Masks();
}

ConfigValue Operation::filled(const ConfigValue& parameter, const ConfigValue::List& inputs) {
  if (parameter.isList()) {
    ConfigValue::List items;
    for (const ConfigValue& item : parameter.list()) items.push_back(filled(item, inputs));
    return items;
  }
  if (!parameter.isConfig()) return parameter;
  if (const std::optional<std::size_t> input = inputOf(parameter)) return inputs.at(*input);
  std::vector<Config::Entry> entries;
  for (const auto& [key, item] : parameter.config()) entries.push_back({key, filled(item, inputs)});
  return Config(std::move(entries));
}

ConfigValue::List Operation::arguments(const ConfigValue::List& inputs) const {
  ConfigValue::List positional;
  for (const std::string_view key : kind_->operands) {
    ConfigValue value = parameters_.get<ConfigValue>(key, {});
    constexpr std::array tensors{"x", "x1", "x2", "indices", "condition", "images"};
    if (std::ranges::count(tensors, key) != 0) value = asArray(value);
    if (key == "xs" || key == "operands") {
      ConfigValue::List items;
      for (const ConfigValue& item : value.list()) items.push_back(asArray(item));
      value = std::move(items);
    }
    positional.push_back(filled(value, inputs));
  }
  return kind_->className == "Einsum" ? positional[0].list() : positional;  // it takes any number
}

}  // namespace lamina::detail
