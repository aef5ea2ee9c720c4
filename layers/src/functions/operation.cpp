#include "layers/operation.hpp"

#include <map>

namespace lamina::detail {

Symbols Operation::apply(const OperationNode& node, const Symbols& values, std::string name) {
  Symbols inputs;
  std::map<std::size_t, Argument::Value> renumbered;
  const auto inputFor = [&](std::size_t index) {
    const auto [entry, isNew] = renumbered.try_emplace(index, Argument::Value{inputs.size()});
    if (isNew) inputs.push_back(values.at(index));
    return entry->second;
  };
  const Operation layer(node.mapValues(inputFor), std::move(name));
  return layer.invoke(inputs);
}

const OperationNode* Operation::nodeOf(const Layer& layer) {
  const auto* operation = dynamic_cast<const Operation*>(&layer);
  return operation != nullptr ? &operation->node_ : nullptr;
}

ConfigValue::List Operation::arguments(const ConfigValue::List& inputs) const {
  ConfigValue::List positional;
  for (const Argument& operand : std::span(node_.arguments()).first(node_.kind().operandCount)) {
    positional.push_back(operand.toConfig(inputs));
  }
  return node_.kind().isVariadic ? positional[0].list() : positional;
}

Config Operation::options(bool areConstant, const ConfigValue::List& inputs) const {
  const OperationKind& kind = node_.kind();
  Config chosen;
  for (std::size_t index = kind.operandCount; index < kind.parameters.size(); ++index) {
    const Argument& option = node_.arguments()[index];
    if (option.isConstant() == areConstant) chosen.set(kind.parameters[index].name, option.toConfig(inputs));
  }
  return chosen;
}

Masks Operation::computeMask(const Tensors& inputs, const Masks& masks) const {
  if (!node_.kind().isConversion) return {};
  const auto* dtype = node_["dtype"].as<std::string>();
  return dtype == nullptr || *dtype == lamina::toString(inputs.at(0).dtype()) ? masks : Masks();
}

}  // namespace lamina::detail
