#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <optional>

namespace lamina::detail {

/// A number, or nested lists of them. By default, the dtype is the narrowest that holds them all.
Tensor tensorFromConfig(const ConfigValue& value, std::optional<DType> dtype = {});

/// The dtype that lamina uses for one of Keras': float32 for every float, and int32 for the narrower integers.
DType nearestDType(std::string_view name);

}  // namespace lamina::detail
