#pragma once

#include <lamina/core/config.hpp>

#include <string_view>

namespace lamina::detail {

/// What PyYAML makes of plain data, tuples and TensorFlow's wrappers around those. Throws FormatError for any other
/// tag.
ConfigValue parseYaml(std::string_view text);

}  // namespace lamina::detail
