#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace lamina::detail::cpu {

/// Copies `Bytes` from each end, which is all of up to twice as many.
template <std::size_t Bytes>
void copyBothEnds(const std::byte* source, std::size_t bytes, std::byte* target) {
  std::memcpy(target, source, Bytes);
  std::memcpy(target + bytes - Bytes, source + bytes - Bytes, Bytes);
}

/// As `std::copy_n`, but with no call for a few elements, which would cost more than they do.
template <class T>
[[gnu::always_inline]] inline void copyShort(const T* first, std::int64_t count, T* result) {
  const auto* const source = reinterpret_cast<const std::byte*>(first);
  auto* const target = reinterpret_cast<std::byte*>(result);
  const std::size_t bytes = count * sizeof(T);
  if (bytes > 128 || bytes < 4) {
    std::copy_n(source, bytes, target);
  } else if (bytes > 32) {
    bytes > 64 ? copyBothEnds<64>(source, bytes, target) : copyBothEnds<32>(source, bytes, target);
  } else if (bytes > 8) {
    bytes > 16 ? copyBothEnds<16>(source, bytes, target) : copyBothEnds<8>(source, bytes, target);
  } else {
    copyBothEnds<4>(source, bytes, target);
  }
}

}  // namespace lamina::detail::cpu
