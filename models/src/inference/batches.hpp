#pragma once

#include <lamina/models/model.hpp>

#include <optional>
#include <vector>

namespace lamina::detail {

/// How many samples there are, or nothing if the inputs and outputs do not all have an axis of them.
std::optional<std::int64_t> sampleCount(const Model& model, const Tensors& inputs);
/// Broadcasting would otherwise pair one sample of an input with all those of another.
void checkSampleCountsMatch(const Model& model, const Tensors& inputs);
/// Gives a model that has no input shape yet that of these inputs.
void buildFor(const Model& model, const Tensors& inputs);
/// Goes through the model with just the strings of a batch. See TextLengths.
std::vector<Dim> measureTexts(const Model& model, const Tensors& inputs);

}  // namespace lamina::detail
