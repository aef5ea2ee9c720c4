// The classes of `keras.ops` that lamina runs.
#pragma once

#include "layers/argument.hpp"

#include <span>

namespace lamina::detail {

struct Parameter {
  /// What its argument may be. Only a constant is known before the model runs.
  enum class Type : std::uint8_t { Tensor, Tensors, Sizes, Index, Constant };

  Parameter(const char* spelled) : name(spelled) {}
  Parameter(const char* spelled, Argument usual) : name(spelled), fallback(std::move(usual)) {}

  std::string_view name;
  std::optional<Argument> fallback;  ///< For an argument that is left out or, unless it `takesNone`, is None
  Type type = Type::Constant;
  bool takesNone = false;
  void (*checkConstant)(const Argument&) = nullptr;
};

/// The modules of the few kinds that Keras 3 lacks.
inline constexpr std::string_view tensorFlowOnly = "tensorflow";
inline constexpr std::string_view laminaOnly = "lamina";

struct OperationKind {
  /// Which elements of a result can be known from those that are known of its operands.
  enum class Flow : std::uint8_t {
    Opaque,
    Elementwise,
    Moving  ///< It picks, moves or multiplies the elements of its first argument
  };

  /// Null if there is none.
  static const OperationKind* find(std::string_view className);
  static std::span<const OperationKind> all();

  std::string_view className;
  std::string_view module;            ///< Under keras.src.ops
  std::vector<Parameter> parameters;  ///< The operands, which Keras saves with the call, and then those of the config
  std::size_t operandCount = 0;
  std::function<Tensors(const Argument::List& arguments, const Tensors& values)> run;
  Flow flow = Flow::Opaque;
  bool isVariadic = false;    ///< A call lists the items of its one operand
  bool isConversion = false;  ///< If the type stays, Keras gives back the very tensor, and so its mask
};

}  // namespace lamina::detail
