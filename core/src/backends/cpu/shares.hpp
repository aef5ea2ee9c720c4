#pragma once

#include "backends/cpu/kernel.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

/// Cuts some items into a stretch for each thread, for work that needs scratch memory of its own.
class Shares {
 public:
  Shares() = default;
  /// The `cost` of an item is as for the ThreadPool.
  Shares(std::int64_t items, std::int64_t cost, std::int64_t bytesEach)
      : items_(items), cost_(cost), bytesEach_(alignedSize(bytesEach)) {}

  std::int64_t scratchBytes() const { return std::min(most, items_) * bytesEach_; }

  /// Calls `work(first, last, scratch)`.
  template <class Work>
  void run(const Launch& launch, const Work& work) const {
    const std::int64_t shares = std::min({most, items_, launch.pool->threadsFor(items_, cost_)});
    launch.pool->forEach(shares, cost_ * items_, [&](std::int64_t share) {
      work(share * items_ / shares, (share + 1) * items_ / shares,
           static_cast<std::byte*>(launch.scratch) + share * bytesEach_);
    });
  }

 private:
  static constexpr std::int64_t most = 16;

  std::int64_t items_ = 0;
  std::int64_t cost_ = 0;
  std::int64_t bytesEach_ = 0;
};

}  // namespace lamina::detail::cpu
