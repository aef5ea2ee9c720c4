// Keras records quantization in a layer's dtype policy, and lamina in the option "quantization".
#pragma once

#include <lamina/core/config.hpp>

#include <string>

namespace lamina::detail {

/// Turns a `policy` such as "int8_from_float32" into the option. Throws FormatError for any mode but int8.
void readQuantization(const std::string& policy, Config& options);
void writeQuantization(Config& config);

}  // namespace lamina::detail
