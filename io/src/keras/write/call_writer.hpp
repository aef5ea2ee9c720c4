#pragma once

#include <lamina/layers/layer.hpp>

namespace lamina::detail {

/// An entry of "inbound_nodes", from tensors that are encoded already. Where Keras 3 would silently compute something
/// else, it has an argument that makes Keras refuse.
Config writeCall(const Layer& layer, const ConfigValue::List& inputs, const CallArguments<ConfigValue>& arguments);

}  // namespace lamina::detail
