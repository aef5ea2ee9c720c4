#include "functions/signature.hpp"

#include "layers/sizes.hpp"

namespace lamina::detail::kinds {
namespace {

Argument::List itemsOf(const Argument& argument) {
  return argument.as<Argument::List>() != nullptr ? *argument.as<Argument::List>() : Argument::List(1, argument);
}

Index::Part readIndexPart(const Argument& part, const Tensors& values) {
  if (part.isNone()) return Index::NewAxis{};
  if (part.as<Argument::Ellipsis>() != nullptr) return Argument::Ellipsis{};
  if (const auto* position = part.as<std::int64_t>()) return *position;
  const auto* slice = part.as<Argument::Slice>();
  if (slice == nullptr) return part.toTensor(values);
  const auto bound = [&](std::size_t which) {
    const Argument& given = slice->bounds.at(which);
    return given.isNone() ? std::nullopt : std::optional(read<Shape>(given, values).front());
  };
  return Index::Span{bound(0), bound(1), bound(2).value_or(1)};
}

}  // namespace

std::optional<Tensor> readAs(const std::optional<Tensor>*, const Argument& argument, const Tensors& values) {
  return argument.isNone() ? std::nullopt : std::optional(argument.toTensor(values));
}

Tensors readAs(const Tensors*, const Argument& argument, const Tensors& values) {
  Tensors tensors;
  for (const Argument& item : itemsOf(argument)) tensors.push_back(item.toTensor(values));
  return tensors;
}

Shape readAs(const Shape*, const Argument& argument, const Tensors& values) {
  Shape sizes;
  for (const Argument& item : itemsOf(argument)) {
    sizes = sizes + (item.isNone() ? Shape{None} : asSizes(item.toTensor(values)));
  }
  return sizes;
}

Index readAs(const Index*, const Argument& argument, const Tensors& values) {
  Index index;
  for (const Argument& part : itemsOf(argument)) index.parts.push_back(readIndexPart(part, values));
  return index;
}

Integers readAs(const Integers*, const Argument& argument, const Tensors& /*values*/) {
  if (argument.isNone()) return {};
  auto integers = Argument(itemsOf(argument)).toConfig().as<Integers>();
  if (integers.empty()) throw ValueError("it cannot be empty");
  return integers;
}

DataFormat readAs(const DataFormat*, const Argument& argument, const Tensors& /*values*/) {
  return parseDataFormat(read<std::string>(argument));
}

Padding readAs(const Padding*, const Argument& argument, const Tensors& /*values*/) {
  return parsePadding(read<std::string>(argument));
}

Interpolation readAs(const Interpolation*, const Argument& argument, const Tensors& /*values*/) {
  return parseInterpolation(read<std::string>(argument));
}

OperationKind declare(std::string_view name, std::string_view module, Parameters operands, const Parameters& options) {
  const std::size_t count = operands.size();
  operands.insert(operands.end(), options.begin(), options.end());
  return {.className = name, .module = module, .parameters = std::move(operands), .operandCount = count, .run = {}};
}

}  // namespace lamina::detail::kinds
