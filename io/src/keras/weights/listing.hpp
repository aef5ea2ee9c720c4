#pragma once

#include <lamina/models/summary.hpp>
#include "containers/container.hpp"

namespace lamina::detail {

/// For a file with no architecture: a row for each layer, with its weights' shapes, and a problem that says so.
ModelSummary summarizeWeights(const SavedWeights& weights);

}  // namespace lamina::detail
