#pragma once

#include <lamina/models/session.hpp>

#include "core/program.hpp"

#include <vector>

namespace lamina::detail {

/// Adds up the steps of each call of a layer, or with `splitsKernels` those of each of its kernels.
std::vector<LayerProfile> profileOf(const std::vector<StepProfile>& steps, bool splitsKernels = false);

/// Does what `trainOnBatch` does, and times each layer's kernels, on the way forward and back together.
std::vector<LayerProfile> profileTraining(Model& model, const Batch& batch, const TrainOnBatchOptions& options);

}  // namespace lamina::detail
