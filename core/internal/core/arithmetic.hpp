// On whole numbers.
#pragma once

#include <cstdint>
#include <string_view>

namespace lamina::detail {

constexpr std::int64_t divideRoundingUp(std::int64_t count, std::int64_t by) { return (count + by - 1) / by; }

constexpr std::int64_t roundedUp(std::int64_t count, std::int64_t step) { return divideRoundingUp(count, step) * step; }

/// Of up to eight bytes, the least significant first.
constexpr std::uint64_t littleEndianNumber(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t index = bytes.size(); index-- > 0;) number = number << 8U | static_cast<unsigned char>(bytes[index]);
  return number;
}

}  // namespace lamina::detail
