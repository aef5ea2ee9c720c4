#pragma once

#include <lamina/core/public.h>

#include <cstdint>
#include <string_view>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What the products of a model's weights take. Their sums, and the model's inputs and outputs, keep their precision.
/// `Int8` needs a model that was calibrated.
enum class ComputePrecision : std::uint8_t { Float32, BFloat16, Int8 };

/// "float32", "bfloat16" or "int8".
std::string_view toString(ComputePrecision precision);

}  // namespace lamina
LAMINA_END_PUBLIC
