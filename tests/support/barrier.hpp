#pragma once

#include <condition_variable>
#include <mutex>

namespace lamina::test {

/// On Windows, GCC 12's std::barrier and std::latch now and then leave a thread asleep.
class Barrier {
 public:
  explicit Barrier(int threads) : threads_(threads) {}

  void arriveAndWait() {
    std::unique_lock lock(mutex_);
    const int round = arrivals_++ / threads_;
    arrived_.notify_all();
    arrived_.wait(lock, [&] { return arrivals_ / threads_ > round; });
  }

 private:
  int threads_;
  int arrivals_ = 0;
  std::mutex mutex_;
  std::condition_variable arrived_;
};

}  // namespace lamina::test
