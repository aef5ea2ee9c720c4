#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace lamina::detail::cpu {

/// Threads that help one caller at a time. The caller does whatever they do not take, so a job never waits for one
/// that is asleep, or has no core to run on.
class Crew {
 public:
  struct Job {
    void (*call)(const void* work, std::int64_t first, std::int64_t last);
    const void* work;
    std::int64_t count;
  };

  /// Starts as many of the `helpers` as the system allows.
  explicit Crew(int helpers);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Makes the job's call on ranges that together cover [0, count).
  void run(const Job& job);

 private:
  static constexpr std::size_t cacheLine = 64;

  /// A number that threads wait on: awake for a moment, and then asleep.
  class alignas(cacheLine) Counter {
   public:
    std::uint32_t value() const { return value_; }
    void add(std::int32_t amount);
    /// Gives the first value that is not `old`.
    std::uint32_t awaitChange(std::uint32_t old);

   private:
    std::atomic<std::uint32_t> value_;
    std::atomic<int> sleepers_;
  };

  /// A thread starts on the same part of each job, whose data it may still have in cache.
  struct alignas(cacheLine) Part {
    std::atomic<std::int64_t> next;
    std::int64_t end = 0;
  };

  void help(std::size_t own);
  void takeRanges(std::size_t own);

  Counter turn_;    // odd while there is a job to join
  Counter joined_;  // how many helpers may be reading it
  Job job_{};
  std::int64_t rangeLength_ = 1;
  std::vector<Part> parts_;
  std::atomic<bool> isDismissed_;
  std::vector<std::thread> helpers_;
};

}  // namespace lamina::detail::cpu
