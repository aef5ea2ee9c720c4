// The ranges for int8, as a member of a `.keras` file that Keras passes over.
#pragma once

#include <lamina/core/config.hpp>

#include "models/rounding.hpp"

namespace lamina::detail {

inline constexpr const char* calibrationMember = "lamina_calibration.json";

Config writeCalibration(const Calibration& calibration);
Calibration readCalibration(const Config& config);

}  // namespace lamina::detail
