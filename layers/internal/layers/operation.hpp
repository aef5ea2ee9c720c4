#pragma once

#include <lamina/layers/layer.hpp>

#include "layers/function.hpp"

namespace lamina::detail {

/// One node of a Function that stands among a model's layers, as `x + 1` or `keras.ops.mean(x)` does in Python.
class Operation final : public LayerOf<Operation> {
 public:
  /// The node's values are the inputs of the layer's call.
  explicit Operation(OperationNode node, std::string name = {}) : LayerOf(std::move(name)), node_(std::move(node)) {}

  /// Calls a new layer on just those of the `values` that the node reads.
  static Symbols apply(const OperationNode& node, const Symbols& values, std::string name = {});
  /// Null for any other layer.
  static const OperationNode* nodeOf(const Layer& layer);

  /// The call's positional arguments, as Keras saves them.
  ConfigValue::List arguments(const ConfigValue::List& inputs) const;
  /// The options that are computed, and so belong to the call rather than to the config.
  Config keywords(const ConfigValue::List& inputs) const { return options(false, inputs); }

  std::string className() const override { return std::string(node_.kind().className); }
  Config config() const override { return options(true, {}); }
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;
  Tensors forward(const Tensors& inputs, Context& /*context*/) const override { return node_.run(inputs); }

 private:
  Config options(bool areConstant, const ConfigValue::List& inputs) const;

  OperationNode node_;
};

}  // namespace lamina::detail
