// Model's `predict`, `fit` and `evaluate`, on arrays that are read a batch at a time.
#pragma once

#include <lamina/models/calibration.hpp>
#include <lamina/models/model.hpp>

#include "models/rows.hpp"

#include <functional>
#include <string_view>

namespace lamina::detail {

/// Inputs that cannot be split into samples are one batch, of one sample.
struct PredictedBatch {
  Tensors outputs;
  std::int64_t first;
  std::int64_t count;
  std::int64_t total;  ///< The samples of all the batches
};

void predictInBatches(const Model& model, const RowsList& inputs, const PredictOptions& options,
                      const std::function<void(const PredictedBatch&)>& take);

/// The model that `predictLayer` runs. Only the types of the `inputs` matter.
Model modelUpTo(const Model& model, std::string_view layer, const Tensors& inputs);

CalibrationReport calibrateOn(const Model& model, const RowsList& inputs, const CalibrateOptions& options);

struct SampleRows {
  RowsList inputs;
  RowsList targets;
  RowsList sampleWeight{};  ///< In place of the options'
};

History fitOn(Model& model, const SampleRows& samples, const FitOptions& options);
Logs evaluateOn(const Model& model, const SampleRows& samples, const EvaluateOptions& options);

}  // namespace lamina::detail
