// In Python, a model's inputs and outputs are one value, a list, a dictionary, or those inside each other.
#pragma once

#include "models/model_graph.hpp"

#include <lamina/core/config.hpp>

namespace lamina::detail {

/// The tensors, arrays and nulls inside it, in Keras' order: a dictionary's by sorted key.
ConfigValue::List flatten(const ConfigValue& structure);

/// The same with a null for each of those, or just null if it is not nested.
ConfigValue nestedFormOf(const ConfigValue& structure);

/// Puts values in the form of a model's inputs, or of its outputs.
ConfigValue packInputs(const ConfigValue::List& values, const ModelGraph& graph);
ConfigValue packOutputs(const ConfigValue::List& values, const ModelGraph& graph);

/// An array, as Keras 3 tags one or as Keras 2's bare numbers. Nothing for any other value.
std::optional<Tensor> asConstant(const ConfigValue& value);
ConfigValue writeConstant(const Tensor& value);

}  // namespace lamina::detail
