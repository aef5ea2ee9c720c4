#pragma once

#include <lamina/models/model.hpp>

#include <vector>

namespace lamina::detail {

/// Throws ValueError, naming the layer at fault, unless `pieces` of a sequence give what the whole would, when the
/// recurrent layers keep their state from each to the next.
void checkStreams(const Model& model, const std::vector<TensorType>& pieces);

}  // namespace lamina::detail
