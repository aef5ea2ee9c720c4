#include "backends/cpu/thread_pool.hpp"

#include "backends/cpu/crew.hpp"
#include "core/fail.hpp"
#include "core/program.hpp"
#include "core/system.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

namespace lamina::detail {
namespace {

constexpr int mostThreads = 1024;

/// Counted once in each process, since a child of `fork` is often confined to cores of its own.
int defaultThreads() {
  static std::atomic<int> cores;
  static std::atomic<int> countedIn;
  if (countedIn != processGeneration()) {
    cores = std::min(usableCores(), mostThreads);
    countedIn = processGeneration();
  }
  return cores;
}

int resolveThreads(int threads) {
  if (threads < 0 || threads > mostThreads) {
    fail<ValueError>("threads must be from 0 to {}, but got {}", mostThreads, threads);
  }
  return threads == 0 ? defaultThreads() : threads;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(resolveThreads(threads)) {}

ThreadPool::~ThreadPool() { abandonInheritedCrew(); }

/// Its threads stayed in the parent process, so it can be neither used nor destroyed.
void ThreadPool::abandonInheritedCrew() {
  if (crew_ && crewGeneration_ != processGeneration()) std::ignore = crew_.release();
}

void ThreadPool::share(std::int64_t count, const void* work, Call call) {
  const int generation = processGeneration();
  if (busyIn_.exchange(generation, std::memory_order_acquire) == generation) return call(work, 0, count);
  const auto release = [](std::atomic<int>* busyIn) { busyIn->store(0, std::memory_order_release); };
  const std::unique_ptr<std::atomic<int>, decltype(release)> claim(&busyIn_, release);
  abandonInheritedCrew();
  if (!crew_) {
    crew_ = std::make_unique<cpu::Crew>(threads_ - 1);
    crewGeneration_ = generation;
  }
  crew_->run({call, work, count});
}

std::shared_ptr<ThreadPool> makeThreadPool(int threads) { return std::make_shared<ThreadPool>(threads); }

ThreadPool& sharedThreadPool(int threads) {
  // One of each size is made at once, so that finding one takes no lock. Until it is used, a pool is a few words.
  static std::deque<ThreadPool> pools = [] {
    std::deque<ThreadPool> all;
    for (int size = 1; size <= mostThreads; ++size) all.emplace_back(size);
    return all;
  }();
  return pools[resolveThreads(threads) - 1];
}

}  // namespace lamina::detail
