// Keras has no op node for a shape, and its Reshape and BroadcastTo take only constants. But a vector of ones can stand
// for a size: its sum is the size, its running sum the positions, and a product with it a broadcast.
#pragma once

#include "keras/write/node_writer.hpp"

namespace lamina::detail {

/// These give nothing if the node has no such size, or has one that they cannot write.
std::optional<Argument> sizeAsSum(NodeWriter& writer, const OperationNode& getItem);
std::optional<Argument> broadcastByProducts(NodeWriter& writer, const OperationNode& broadcastTo);
std::optional<Argument> reshapeByIndices(NodeWriter& writer, const OperationNode& reshape);

/// Whether `size` is what `sizeAsSum` made for the first axis of x.
bool isBatchSizeOf(NodeWriter& writer, const Argument& size, const Argument& x);

}  // namespace lamina::detail
