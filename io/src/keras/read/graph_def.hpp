// TensorFlow 2.0 to 2.3 saved an op among the layers as a TensorFlowOpLayer, which holds a node of TensorFlow's graph.
#pragma once

#include "keras/dialects/saved_call.hpp"

#include <optional>
#include <string>

namespace lamina::detail {

/// As TFOpLambda would have saved it.
struct FunctionCall {
  std::string function;
  SavedCall call;
};

/// Nothing if lamina lacks the op. `call` has the node's tensors, and `config` the node and its constants.
std::optional<FunctionCall> readGraphNode(const Config& config, const SavedCall& call);

}  // namespace lamina::detail
