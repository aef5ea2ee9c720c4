// Preparing a model for ComputePrecision::Int8.
#pragma once

#include <lamina/models/model.hpp>

#include <cstdint>
#include <string>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct CalibrateOptions {
  /// For `CalibrationReport::error`. Products stay out of int8, the most harmful first, until it is met.
  double tolerance = 0.03;
  std::int64_t batchSize = 32;
  int threads = 0;  ///< 0 means one for each core
};

/// What `calibrate` chose.
struct CalibrationReport {
  std::vector<std::string> int8Weights{};  ///< By path
  std::vector<std::string> keptWeights{};  ///< Whose products would lose too much, and so run as in bfloat16
  /// Each sample's largest difference from float32, over the output's largest magnitude: the root mean square of that
  /// on up to 32 of the samples, for the worst output.
  double error = 0;
};

/// Finds the range of what each product with a weight is given, from a few hundred typical samples. In int8, a value
/// outside its range is clipped. A `.keras` file keeps the ranges, which hold until a weight changes.
CalibrationReport calibrate(Model& model, const TensorList& inputs, const CalibrateOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
