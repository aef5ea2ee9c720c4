#pragma once

#include <bit>
#include <cstdint>

namespace lamina::detail {

/// From IEEE 754's half precision. It has no branches, so that a loop over it is vectorised.
inline float halfToFloat(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  const std::uint32_t rebased = (magnitude << 13U) + ((magnitude >= 0x7C00U ? 0xFFU - 0x1FU : 127U - 15U) << 23U);
  const auto tiny = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F);
  const std::uint32_t isTiny = magnitude < 0x400U ? ~0U : 0U;
  return std::bit_cast<float>((half & 0x8000U) << 16U | (tiny & isTiny) | (rebased & ~isTiny));
}

}  // namespace lamina::detail
