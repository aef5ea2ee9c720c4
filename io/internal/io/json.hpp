#pragma once

#include <lamina/core/config.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace lamina::detail {

inline constexpr std::int64_t maxJsonBytes = std::int64_t{256} << 20U;
inline constexpr std::size_t maxJsonDepth = 512;

/// JSON as Python reads and writes it, which adds NaN, Infinity and -Infinity. Parsing throws FormatError.
ConfigValue parseJson(std::string_view text);
std::string writeJson(const ConfigValue& value);

}  // namespace lamina::detail
