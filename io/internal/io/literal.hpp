#pragma once

#include <lamina/core/config.hpp>

#include <string_view>

namespace lamina::detail {

/// A number, a quotient of two, text, True, False, None, or a list or tuple of those. Throws ValueError.
ConfigValue parseLiteral(std::string_view text);

}  // namespace lamina::detail
