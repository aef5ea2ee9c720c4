#pragma once

#include <hwy/cache_control.h>

#include <cstdint>

namespace lamina::detail::cpu {

inline constexpr std::int64_t cacheLineBytes = 64;

/// Starts to bring `bytes` into the cache, from `distance` bytes after `base` on. They need not exist.
inline void prefetch(const void* base, std::int64_t distance, std::int64_t bytes = 1) {
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(base) + distance;
  for (std::int64_t at = 0; at < bytes; at += cacheLineBytes) hwy::Prefetch(reinterpret_cast<const char*>(start + at));
}

}  // namespace lamina::detail::cpu
