// The options that Keras' base class gives every layer. A layer's state has them, so that no class need list them.
#pragma once

#include "layers/variable.hpp"

#include <lamina/layers/layer.hpp>

namespace lamina::detail {

/// Low-rank adaptation: a weight that stays frozen, and the two factors whose product is added to it.
struct Lora {
  int rank = 1;
  LoraOptions options{};
  VariablePtr base{};  ///< Null, like the others, until the layer is built
  VariablePtr a{};
  VariablePtr b{};

  /// Of the three's values.
  Tensor merge(const Tensor& frozen, const Tensor& left, const Tensor& right) const;

  bool isFactor(const VariablePtr& variable) const { return variable == a || variable == b; }
};

struct CommonOptions {
  Regularizer activityRegularizer{};
  std::string dtype{};  ///< Keras' name for what float inputs are cast to, unless that is a float
  std::optional<Lora> lora{};
};

/// Takes those that the layer's own class does not list.
void readCommonOptions(const Config& config, Layer& layer);
void writeCommonOptions(const Layer& layer, Config& config);

/// Adds the factors, for a layer that has just declared its other weights.
void declareLora(const Layer& layer);

/// What a file holds for a variable. Under LoRA the base has the product added, and so `b` is zero.
Tensor savedValueOf(const Layer& owner, const VariablePtr& variable);

}  // namespace lamina::detail
