// What a precision means for the weights of one model.
#pragma once

#include <lamina/models/model.hpp>

#include "core/narrowing.hpp"

#include <cstdint>
#include <map>
#include <memory>

namespace lamina::detail {

class WeightView;

/// For each float weight that a model had when it was calibrated, by `fingerprintOf` its value. So the ranges follow
/// a weight through any renaming, nesting or cutting, and are never taken for one that has changed.
using Calibration = std::map<std::uint64_t, Narrowing>;
using CalibrationPtr = std::shared_ptr<const Calibration>;

/// FarmHash of its bytes, which files rely on.
std::uint64_t fingerprintOf(const Tensor& weight);

/// Null if it has none.
CalibrationPtr calibrationOf(const Model& model);
void setCalibration(const Model& model, CalibrationPtr calibration);

struct Rounding {
  ComputePrecision precision = ComputePrecision::Float32;
  CalibrationPtr calibration{};  ///< For int8

  /// Throws ValueError for int8 if the model was never calibrated.
  static Rounding of(const Model& model, ComputePrecision precision);

  /// For the weights that a trace has as constants. Throws ValueError if one has changed since the calibration.
  Narrowings narrowingsFor(const WeightView& weights) const;

  friend bool operator==(const Rounding&, const Rounding&) = default;
};

}  // namespace lamina::detail
