#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "layers/function.hpp"
#include "layers/sizes.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

namespace lamina::detail {
namespace {

/// TensorFlow takes a bare list for a tensor, and Keras does not.
Argument asTensorArgument(const Argument& argument) {
  const bool isOne = argument.isNumber() || argument.as<Argument::Value>() != nullptr;
  return isOne ? argument : argument.toTensor({});
}

Argument asTensorsArgument(const Argument& argument) {
  const auto* items = argument.as<Argument::List>();
  if (items == nullptr || items->empty()) throw ValueError("expected a list of tensors");
  Argument::List tensors;
  std::ranges::transform(*items, std::back_inserter(tensors), asTensorArgument);
  return tensors;
}

Argument withoutArrays(const Argument& argument) {
  return argument.map([](const Argument& leaf) {
    return leaf.as<Tensor>() != nullptr ? Argument::spelledOut(*leaf.as<Tensor>()) : leaf;
  });
}

Argument conformed(const Parameter& parameter, const Argument* given, bool isOperand) {
  const bool isLeftOut = given == nullptr || (given->isNone() && !parameter.takesNone);
  if (isLeftOut && parameter.fallback) return *parameter.fallback;
  if (isLeftOut && !parameter.takesNone) throw ValueError("it is missing");
  if (isLeftOut || given->isNone()) return {};
  if (parameter.type == Parameter::Type::Sizes) return withoutArrays(*given);
  if (parameter.type == Parameter::Type::Index) return *given;
  if (isOperand && parameter.type == Parameter::Type::Tensor) return asTensorArgument(*given);
  if (isOperand && parameter.type == Parameter::Type::Tensors) return asTensorsArgument(*given);
  if (!given->isConstant()) throw ValueError("it must be a constant");
  Argument constant = withoutArrays(*given);
  parameter.checkConstant(constant);
  return constant;
}

const OperationKind& kindNamed(std::string_view className) {
  const OperationKind* kind = OperationKind::find(className);
  if (kind == nullptr) throw std::logic_error("there is no such kind of operation");
  return *kind;
}

}  // namespace

OperationNode::OperationNode(std::string_view className, const NamedArguments& given)
    : OperationNode(kindNamed(className), given) {}

OperationNode::OperationNode(const OperationKind& kind, const NamedArguments& given) : kind_(&kind) {
  for (const auto& [name, value] : given) {
    const bool isOff = value.isNone() || (value.as<bool>() != nullptr && !*value.as<bool>());
    if (isOff || std::ranges::count(kind.parameters, name, &Parameter::name) != 0) continue;
    fail<ValueError>("lamina does not support its argument {}", quote(name));
  }
  for (const Parameter& parameter : kind.parameters) {
    const auto found = std::ranges::find(given, parameter.name, &NamedArgument::name);
    const Argument* value = found != given.end() ? &found->value : nullptr;
    arguments_.push_back(
        withContext([&] { return "its argument " + quote(parameter.name); },
                    [&] { return conformed(parameter, value, arguments_.size() < kind.operandCount); }));
  }
}

const Argument& OperationNode::operator[](std::string_view name) const {
  return arguments_.at(std::ranges::find(kind_->parameters, name, &Parameter::name) - kind_->parameters.begin());
}

NamedArguments OperationNode::named() const {
  NamedArguments all;
  for (const Argument& argument : arguments_) all.push_back({kind_->parameters[all.size()].name, argument});
  return all;
}

bool OperationNode::hasComputedSizes() const {
  const auto hasComputedBound = [](const Argument& part) {
    return part.as<Argument::Slice>() != nullptr && !part.isConstant();
  };
  return std::ranges::any_of(kind_->parameters, [&](const Parameter& parameter) {
    const Argument& argument = (*this)[parameter.name];
    const auto* parts = argument.as<Argument::List>();
    if (parameter.type == Parameter::Type::Sizes) return !argument.isConstant();
    return parts != nullptr ? std::ranges::any_of(*parts, hasComputedBound) : hasComputedBound(argument);
  });
}

OperationNode OperationNode::mapValues(const std::function<Argument(std::size_t index)>& change) const {
  NamedArguments changed = named();
  for (NamedArgument& argument : changed) argument.value = argument.value.mapValues(change);
  return {*kind_, changed};
}

Tensors OperationNode::run(const Tensors& values) const {
  std::optional<Tensors> sizes = kind_->flow != OperationKind::Flow::Opaque ? runOnKnownSizes(values) : std::nullopt;
  return sizes ? std::move(*sizes) : kind_->run(arguments_, values);
}

/// Runs it on stand-ins for the elements that are not known, and follows where those go.
std::optional<Tensors> OperationNode::runOnKnownSizes(const Tensors& values) const {
  const bool moves = kind_->flow == OperationKind::Flow::Moving;
  std::map<std::size_t, PartialValues> partial;
  for (const Argument& argument : arguments_) {
    for (const std::size_t index : argument.valueIndices()) {
      if (values.at(index).hasValues()) continue;
      const std::optional<PartialValues> known = knownSizesIn(values[index]);
      if (!known || (moves && &argument != arguments_.data())) return std::nullopt;
      partial.emplace(index, *known);
    }
  }
  if (partial.empty()) return std::nullopt;

  const auto standIn = [&](std::size_t index) {
    return partial.contains(index) ? partial.at(index).values : values[index];
  };
  Argument::List arguments = mapValues(standIn).arguments();
  Tensors results = kind_->run(arguments, {});
  Tensors isKnown(1, Tensor::full(results[0].shape(), 1));
  if (moves) {
    arguments[0] = arguments_[0].map([&](const Argument& leaf) {
      const auto* value = leaf.as<Argument::Value>();
      const bool isPartial = value != nullptr && partial.contains(value->index);
      return isPartial ? partial.at(value->index).isKnown * 1.0F : Tensor::full(leaf.toTensor(values).shape(), 1);
    });
    isKnown = kind_->run(arguments, {});
  } else {
    for (const auto& operand : partial) isKnown[0] = ops::logicalAnd(isKnown[0], operand.second.isKnown);
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    results[index] = withKnownSizes({results[index], ops::cast(isKnown[index], DType::Bool)});
  }
  return results;
}

}  // namespace lamina::detail
