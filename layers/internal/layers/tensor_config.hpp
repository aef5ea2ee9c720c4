#pragma once

#include <lamina/core/config.hpp>
#include <lamina/core/tensor.hpp>

#include <optional>

namespace lamina::detail {

/// A number, or nested lists of them. By default, the dtype is the narrowest that holds them all.
Tensor tensorFromConfig(const ConfigValue& value, std::optional<DType> dtype = {});

/// The dtype that lamina uses for one of Keras': float32 for every float, and int32 for the narrower integers.
DType nearestDType(std::string_view name);

/// The least and the greatest value of an integer type that lamina widens, such as "uint8". Nothing for any other.
std::optional<std::pair<std::int64_t, std::int64_t>> rangeOfNarrowType(std::string_view name);

/// To one of Keras' dtypes. As on TensorFlow, what a narrow integer cannot hold wraps around.
Tensor castByName(const Tensor& x, std::string_view name);

/// Nested lists of numbers, from which `tensorFromConfig` makes the tensor again.
ConfigValue configFromTensor(const Tensor& tensor);

}  // namespace lamina::detail
