// An op that stands among a model's layers, as `x + 1` or `keras.ops.mean(x)` does in Python.
#pragma once

#include <lamina/layers/built_in.hpp>

#include <functional>
#include <span>
#include <string_view>

namespace lamina::detail {

/// The values of an op's parameters, as it is being traced.
class OperationCall {
 public:
  OperationCall(const Config& parameters, const Tensors& inputs) : parameters_(&parameters), inputs_(&inputs) {}

  /// Null if it was left out.
  ConfigValue value(std::string_view name) const { return parameters_->get<ConfigValue>(name, {}); }
  template <class T>
  T get(std::string_view name) const {
    return parameters_->get<T>(name);
  }
  template <class T>
  T get(std::string_view name, T fallback) const {
    return parameters_->get<T>(name, fallback);
  }

  /// An input or a constant.
  Tensor tensor(std::string_view name = "x") const { return toTensor(parameters_->at(name)); }
  Tensors tensors(std::string_view name) const;
  /// From a number or a list. Empty if it is null.
  std::vector<int> integers(std::string_view name) const;
  /// From a list of numbers and inputs, or from one input. See layers/sizes.hpp.
  Shape sizes(std::string_view name) const { return toSizes(parameters_->at(name)); }

  Tensor toTensor(const ConfigValue& value) const;
  Shape toSizes(const ConfigValue& value) const;

 private:
  const Config* parameters_;
  const Tensors* inputs_;
};

/// The module of the few ops that Keras 3 lacks.
inline constexpr std::string_view tensorFlowOnly = "tensorflow";

/// One of the classes in `keras.ops`.
struct OperationKind {
  std::string_view className;
  std::string_view module;                 ///< Under keras.src.ops
  std::vector<std::string_view> operands;  ///< The parameters that Keras saves with the call, in order
  std::vector<std::string_view> options;   ///< Those that it saves in the config
  std::function<Tensors(const OperationCall&)> run;
};

std::span<const OperationKind> operationKinds();
/// Null if there is none.
const OperationKind* findOperation(std::string_view className);

class Operation final : public LayerOf<Operation> {
 public:
  /// Among the `parameters`, each input stands as `placeholder` makes it. Throws ValueError for an unknown one.
  Operation(const OperationKind& kind, Config parameters, std::string name);

  static ConfigValue placeholder(std::size_t input) { return Config{{inputKey, input}}; }

  /// Which input a placeholder stands for. Nothing for any other value.
  static std::optional<std::size_t> inputOf(const ConfigValue& value);

  const OperationKind& kind() const { return *kind_; }
  const Config& parameters() const { return parameters_; }
  /// A parameter with the given `inputs` in their places.
  static ConfigValue filled(const ConfigValue& parameter, const ConfigValue::List& inputs);
  /// The options that are computed, and so belong to the call rather than to the config.
  Config keywords(const ConfigValue::List& inputs) const;
  /// The call's positional arguments.
  ConfigValue::List arguments(const ConfigValue::List& inputs) const;

  std::string className() const override { return std::string(kind_->className); }
  Config config() const override;
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;

 private:
  static bool holdsInput(const ConfigValue& parameter);

  static constexpr const char* inputKey = "lamina_input";

  const OperationKind* kind_;
  Config parameters_;
};

}  // namespace lamina::detail
