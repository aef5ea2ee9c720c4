#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lamina::detail {

/// Nothing if it is not Base64.
inline std::optional<std::string> fromBase64(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::uint32_t bits = 0;
  for (std::uint32_t count = 0; const char letter : text) {
    if (letter == '\n' || letter == '\r' || letter == '=') continue;
    if (digits.find(letter) == std::string_view::npos) return std::nullopt;
    bits = bits << 6U | static_cast<std::uint32_t>(digits.find(letter));
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

}  // namespace lamina::detail
