// Computations in Keras' own terms. Whatever is made into one can be saved as op nodes.
#pragma once

#include "layers/operation_kind.hpp"

namespace lamina::detail {

/// A kind of operation with an argument, of the right type, for each of its parameters.
class OperationNode {
 public:
  /// Throws ValueError for an argument that is missing, of another type, or unknown and neither None nor false.
  OperationNode(const OperationKind& kind, const NamedArguments& given);
  OperationNode(std::string_view className, const NamedArguments& given);

  const OperationKind& kind() const { return *kind_; }
  const Argument& operator[](std::string_view name) const;
  const Argument::List& arguments() const { return arguments_; }
  NamedArguments named() const;

  /// Whether a size, or a bound of a slice, is one of its values.
  bool hasComputedSizes() const;

  /// Of all its arguments. See Argument.
  std::vector<std::size_t> valueIndices() const { return Argument(arguments_).valueIndices(); }
  OperationNode mapValues(const std::function<Argument(std::size_t index)>& change) const;

  /// Runs, traces or infers it, as any op. Inferring keeps what is known of sizes.
  Tensors run(const Tensors& values) const;

 private:
  std::optional<Tensors> runOnKnownSizes(const Tensors& values) const;

  const OperationKind* kind_;
  Argument::List arguments_;
};

/// A graph of operations. Its values are its inputs, and then the results of each node. A size that is not known until
/// it runs is a value too, which a `Shape` node gives.
class Function {
 public:
  explicit Function(const std::vector<TensorType>& inputs);

  /// Gives the first result. That is a constant, and no node is added, if all the arguments are.
  Argument add(std::string_view className, const NamedArguments& arguments);
  void addOutput(Argument value) { outputs_.push_back(std::move(value)); }

  TensorType typeOf(const Argument& value) const { return value.toTensor(placeholders_).type(); }
  const std::vector<OperationNode>& nodes() const { return nodes_; }
  const Argument::List& outputs() const { return outputs_; }

 private:
  Tensors placeholders_;
  std::vector<OperationNode> nodes_;
  Argument::List outputs_;
};

}  // namespace lamina::detail
