#pragma once

#include <charconv>
#include <string_view>

namespace lamina::detail {

/// As `std::from_chars`, which libc++ lacks for a double.
std::from_chars_result readDecimal(std::string_view text, double& value);

}  // namespace lamina::detail
