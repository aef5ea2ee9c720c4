#pragma once

#include "backends/cpu/crew.hpp"
#include "core/program.hpp"

#include <atomic>
#include <cstdint>
#include <memory>

namespace lamina::detail {

class ThreadPool final : public Queue {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override;

  /// How many threads would share `count` items. `cost` is roughly the number of vector operations for each: work too
  /// small to repay waking the other threads stays on this one.
  std::int64_t threadsFor(std::int64_t count, std::int64_t cost) const {
    return threads_ == 1 || count < 2 || cost < smallestSharedCost / count ? 1 : threads_;
  }

  /// Calls `work(first, last)`, which must not throw, on ranges that together cover [0, count).
  template <class Work>
  void forRanges(std::int64_t count, std::int64_t cost, const Work& work) {
    if (threadsFor(count, cost) == 1) return work(0, count);
    const auto call = [](const void* erased, std::int64_t first, std::int64_t last) {
      (*static_cast<const Work*>(erased))(first, last);
    };
    share({call, &work, count});
  }

  /// Calls `work(index)` for each index in [0, count).
  template <class Work>
  void forEach(std::int64_t count, std::int64_t cost, const Work& work) {
    forRanges(count, cost, [&work](std::int64_t first, std::int64_t last) {
      for (std::int64_t index = first; index < last; ++index) work(index);
    });
  }

 private:
  static constexpr std::int64_t smallestSharedCost = 1 << 16;

  void share(const cpu::Crew::Job& job);
  void abandonInheritedCrew();

  int threads_;
  std::atomic<int> busyIn_;  // a process generation, since the caller of the moment does not outlast a fork either
  std::unique_ptr<cpu::Crew> crew_;  // started by the first work worth sharing
  int crewGeneration_ = 0;
};

/// See `sharedQueue`.
ThreadPool& sharedThreadPool(int threads = 0);

}  // namespace lamina::detail
