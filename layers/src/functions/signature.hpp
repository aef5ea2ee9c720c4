// Defines a kind of operation by a C++ function, whose parameters' types say what its arguments may be.
#pragma once

#include <lamina/core/ops.hpp>

#include "functions/indexing.hpp"
#include "layers/operation_kind.hpp"

#include <type_traits>
#include <utility>

namespace lamina::detail::kinds {

/// From one integer or a list of them. None gives an empty one.
using Integers = std::vector<int>;

// The pointers only choose the overload.
inline Tensor readAs(const Tensor*, const Argument& argument, const Tensors& values) {
  return argument.toTensor(values);
}
inline Tensor readAs(const Operand*, const Argument& argument, const Tensors& values) {
  return argument.toTensor(values);
}
std::optional<Tensor> readAs(const std::optional<Tensor>*, const Argument& argument, const Tensors& values);
Tensors readAs(const Tensors*, const Argument& argument, const Tensors& values);
Shape readAs(const Shape*, const Argument& argument, const Tensors& values);
Index readAs(const Index*, const Argument& argument, const Tensors& values);
Integers readAs(const Integers*, const Argument& argument, const Tensors& values);
DataFormat readAs(const DataFormat*, const Argument& argument, const Tensors& values);
Padding readAs(const Padding*, const Argument& argument, const Tensors& values);
Interpolation readAs(const Interpolation*, const Argument& argument, const Tensors& values);
/// For a constant that has several forms.
inline Argument readAs(const Argument*, const Argument& argument, const Tensors& /*values*/) { return argument; }

template <class Plain>
Plain readAs(const Plain*, const Argument& argument, const Tensors& /*values*/) {
  return argument.toConfig().as<Plain>();
}

template <class T>
auto read(const Argument& argument, const Tensors& values = {}) {
  return readAs(static_cast<const std::remove_cvref_t<T>*>(nullptr), argument, values);
}

template <class T, class... Choices>
inline constexpr bool isOneOf = (std::same_as<T, Choices> || ...);

template <class T>
void giveType(Parameter& parameter) {
  using enum Parameter::Type;
  parameter.type = isOneOf<T, lamina::Tensor, Operand, std::optional<lamina::Tensor>> ? Tensor
                   : std::same_as<T, lamina::Tensors>                                 ? Tensors
                   : std::same_as<T, Shape>                                           ? Sizes
                   : std::same_as<T, kinds::Index>                                    ? Index
                                                                                      : Constant;
  parameter.takesNone = isOneOf<T, Integers, Argument, kinds::Index> || requires(T value) { value.has_value(); };
  parameter.checkConstant = [](const Argument& argument) { read<T>(argument); };
}

inline Tensors asResults(Tensor result) { return {std::move(result)}; }
inline Tensors asResults(Tensors results) { return results; }
inline Tensors asResults(ComplexTensor result) { return {std::move(result.real), std::move(result.imaginary)}; }
inline Tensors asResults(ValuesAndIndices result) { return {std::move(result.values), std::move(result.indices)}; }

using Parameters = std::vector<Parameter>;

/// Without the types, or a way to run it.
OperationKind declare(std::string_view name, std::string_view module, Parameters operands, const Parameters& options);

template <class Result, class... Types>
OperationKind definedBy(Result (*run)(Types...), OperationKind kind) {
  [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    (giveType<std::remove_cvref_t<Types>>(kind.parameters.at(Place)), ...);
    kind.run = [run](const Argument::List& arguments, const Tensors& values) {
      return asResults(run(read<Types>(arguments[Place], values)...));
    };
  }(std::index_sequence_for<Types...>());
  return kind;
}

/// `run` takes the operands and then the options.
template <class Run>
OperationKind kind(std::string_view name, std::string_view module, Parameters operands, const Parameters& options,
                   const Run& run) {
  return definedBy(+run, declare(name, module, std::move(operands), options));
}

}  // namespace lamina::detail::kinds
