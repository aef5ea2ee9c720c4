#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace lamina::detail::cpu {

/// How the elements of a float tensor lie in memory between two kernels.
struct Encoding {
  enum class Kind : std::uint8_t { Float32, BFloat16, UInt8 };

  Kind kind = Kind::Float32;
  // A byte stands for (byte - zero) / levelsPerUnit.
  float levelsPerUnit = 1;
  float zero = 0;

  /// Bytes for a range, which is widened so that one of them is exactly zero.
  static Encoding covering(float low, float high) {
    low = std::min(low, 0.0F);
    const float levels = 255 / std::max(std::max(high, 0.0F) - low, 1e-30F);
    return {Kind::UInt8, levels, std::nearbyint(-low * levels)};
  }

  bool isPlain() const { return kind == Kind::Float32; }
  std::int64_t bytes() const { return std::int64_t{4} >> static_cast<int>(kind); }

  void* at(void* first, std::int64_t index) const { return static_cast<std::byte*>(first) + index * bytes(); }
  const void* at(const void* first, std::int64_t index) const {
    return static_cast<const std::byte*>(first) + index * bytes();
  }

  friend bool operator==(const Encoding&, const Encoding&) = default;
};

}  // namespace lamina::detail::cpu
