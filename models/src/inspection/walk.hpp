#pragma once

#include "models/model_graph.hpp"

#include <functional>
#include <string>

namespace lamina::detail {

/// Told of each call once it has given its outputs, and so of a nested model's after those inside it.
using Visitor = std::function<void(const std::string& path, const Layer& layer, const Tensors& outputs)>;

/// Evaluates a model for inference, and gives its outputs.
Tensors walk(const Model& model, Evaluation& evaluation, const Tensors& inputs, const Visitor& visit);

/// The types of a model's inputs, with a batch of 1 unless the model fixes another.
std::vector<TensorType> smallestBatch(const Model& model);

}  // namespace lamina::detail
