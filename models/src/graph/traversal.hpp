#pragma once

#include "models/model_graph.hpp"

namespace lamina::detail {

/// The part of the graph of calls that lies between some Symbols and others.
struct Traversal {
  std::vector<ModelGraph::Step> steps;
  std::vector<ModelGraph::Value> outputs;
  Layers layers;  ///< In the order that Keras gives them, which decides where its files keep each one's weights
};

Traversal traverse(const Symbols& inputs, const Symbols& outputs);

}  // namespace lamina::detail
