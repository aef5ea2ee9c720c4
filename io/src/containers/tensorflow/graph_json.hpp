#pragma once

#include "containers/tensorflow/graph_def.hpp"

namespace lamina::detail::tf {

/// A GraphDef in protobuf's JSON, as TensorFlow.js has it. Its `constants` lie apart, under their nodes' names.
GraphDef readGraphJson(const Config& graph, const std::vector<StoredArray>& constants);

/// An attribute in that JSON, in the form that a NodeDef has.
ConfigValue readAttributeJson(const Config& attribute);

}  // namespace lamina::detail::tf
