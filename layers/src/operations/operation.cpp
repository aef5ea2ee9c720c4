#include "layers/operation.hpp"

#include "core/fail.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>

namespace lamina::detail {

Tensor OperationCall::toTensor(const ConfigValue& value) const {
  if (!value.isConfig()) return tensorFromConfig(value);
  if (const ConfigValue* input = value.config().find(Operation::inputKey)) return inputs_->at(input->as<std::size_t>());
  const Config array = value.config().get<Config>("config");  // as Keras saves a NumPy array or a tensor
  return tensorFromConfig(array.at("value"), nearestDType(array.get<std::string>("dtype")));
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
    if (value.toString().find(inputKey) != std::string::npos) {
      fail<ValueError>("its argument {} must be a constant", quote(key));
    }
  }
}

Config Operation::config() const {
  Config options;
  for (const std::string_view key : kind_->options) {
    if (const ConfigValue* value = parameters_.find(key)) options.set(key, *value);
  }
  return options;
}

Masks Operation::computeMask(const Tensors& inputs, const Masks& masks) const {
  // Ops drop masks, but a cast that changes nothing gives back the very tensor that has one.
  if (kind_->className != "Cast" && kind_->className != "ConvertToTensor") return {};
  const std::string dtype(lamina::toString(inputs.at(0).dtype()));
  return parameters_.get("dtype", dtype) == dtype ? masks : Masks();
}

ConfigValue::List Operation::arguments(const ConfigValue::List& inputs) const {
  const auto fill = [&](const auto& self, const ConfigValue& value) -> ConfigValue {
    if (value.isConfig() && value.config().contains(inputKey)) {
      return inputs.at(value.config().get<std::size_t>(inputKey));
    }
    if (!value.isList()) return value;
    ConfigValue::List items;
    for (const ConfigValue& item : value.list()) items.push_back(self(self, item));
    return items;
  };
  ConfigValue::List positional;
  for (const std::string_view key : kind_->operands) {
    ConfigValue value = parameters_.get<ConfigValue>(key, {});
    if (value.isList() &&
        (key == "x1" || key == "x2" || key == "indices")) {  // TensorFlow takes a bare list, and Keras does not
      value =
          Config{{"class_name", "__numpy__"},
                 {"config", Config{{"value", value}, {"dtype", lamina::toString(tensorFromConfig(value).dtype())}}}};
    }
    positional.push_back(fill(fill, value));
  }
  return kind_->className == "Einsum" ? positional[0].list() : positional;  // it takes any number
}

}  // namespace lamina::detail
