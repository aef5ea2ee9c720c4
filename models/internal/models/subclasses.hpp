// A class that derives from Model may override `forward`, and is then more than its graph.
#pragma once

#include "layers/evaluation.hpp"

#include <lamina/models/model.hpp>

namespace lamina::detail {

/// Tells apart the handles to one graph that may compute different things, and so cannot share plans. It is 0 for a
/// plain model. Each object of a subclass has its own, as its `forward` may read members that lamina cannot compare.
std::uint64_t variantOf(const Model& model);

/// Runs the outermost model, through the `forward` of its class.
MaskedTensors runModel(const Model& model, Evaluation& evaluation, const Tensors& inputs, bool training = false);

/// Whether its `forward` does anything but run its graph.
bool overridesForward(const Model& model);

/// The layer as a model whose steps can be followed one by one, and otherwise null.
const Model* asGraph(const Layer& layer);

/// Throws ValueError, which says what lamina `cannot` do, if it overrides `forward`.
void checkIsGraph(const Model& model, std::string_view cannot);

}  // namespace lamina::detail
