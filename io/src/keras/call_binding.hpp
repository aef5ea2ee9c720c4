// Between Python's arguments to a layer and lamina's inputs and call options.
#pragma once

#include <lamina/layers/layer.hpp>

#include "keras/dialect.hpp"
#include "keras/saved_call.hpp"

#include <functional>

namespace lamina::detail {

struct BoundCall {
  Symbols inputs{};
  CallOptions options{};
};

/// An argument that lamina does not know is an error, unless it is null or false. In a sketch, what depends on the
/// inputs' types and masks is not checked.
BoundCall bindCall(const Layer& layer, const SavedCall& call, const Dialect& dialect, bool isSketch,
                   const std::function<Symbol(const Reference&)>& resolve);

/// An entry of "inbound_nodes", from tensors that are encoded already. Where Keras 3 would silently compute something
/// else, it has an argument that makes Keras refuse.
Config writeCall(const Layer& layer, const ConfigValue::List& inputs, const CallArguments<ConfigValue>& arguments);

/// Inputs or outputs as Python has them: a dictionary if there are `keys`, and otherwise one value or a list.
ConfigValue pack(const ConfigValue::List& values, const std::vector<std::string>& keys);

}  // namespace lamina::detail
