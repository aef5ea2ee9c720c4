// Keras records quantization in a layer's dtype policy, and lamina in the option "quantization".
#pragma once

#include "keras/dialects/canonical.hpp"

#include <string>

namespace lamina::detail {

/// Turns a `policy` such as "int8_from_float32" into the option. Throws FormatError for any mode but int8 and int4.
void readQuantization(const std::string& policy, const Dialect& dialect, CanonicalLayer& layer);
void writeQuantization(Config& config);

}  // namespace lamina::detail
