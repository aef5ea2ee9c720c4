#include "models/rounding.hpp"

#include "core/compact.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "core/text.hpp"
#include "models/model_graph.hpp"

namespace lamina::detail {

std::uint64_t fingerprintOf(const Tensor& weight) {
  const Tensor plain = expanded(weight);
  return hashOf(
      {static_cast<const char*>(TensorAccess::data(plain)), static_cast<std::size_t>(byteCount(plain.type()))}, {});
}

CalibrationPtr calibrationOf(const Model& model) {
  const std::scoped_lock lock(LayerAccess::state(model).mutex);
  return ModelGraph::of(model).calibration();
}

void setCalibration(const Model& model, CalibrationPtr calibration) {
  const std::scoped_lock lock(LayerAccess::state(model).mutex);
  ModelGraph::of(model).calibration() = std::move(calibration);
}

Rounding Rounding::of(const Model& model, ComputePrecision precision) {
  if (precision != ComputePrecision::Int8) return {precision};
  CalibrationPtr ranges = calibrationOf(model);
  if (!ranges) {
    fail<ValueError>("int8 needs the ranges of the activations, and the model {} has none: calibrate it first",
                     quote(model.name()));
  }
  return {precision, std::move(ranges)};
}

Narrowings Rounding::narrowingsFor(const WeightView& weights) const {
  if (precision == ComputePrecision::Float32) return {};
  Narrowings narrowings;
  for (const auto& [variable, value] : weights.constants()) {
    if (value.dtype() != DType::Float32) continue;
    Narrowing& narrowing = narrowings[TensorAccess::storageId(value)] = {precision};
    if (!calibration) continue;
    const auto found = calibration->find(fingerprintOf(value));
    if (found == calibration->end()) {
      fail<ValueError>(
          "the weight {} of shape {} has changed since the model was calibrated: calibrate it again for int8",
          quote(variable->name()), value.shape());
    }
    narrowing = found->second;
  }
  return narrowings;
}

}  // namespace lamina::detail
