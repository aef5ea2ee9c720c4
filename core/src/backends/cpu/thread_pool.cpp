#include "backends/cpu/thread_pool.hpp"

#include "core/fail.hpp"
#include "core/system.hpp"

#include <algorithm>
#include <array>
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

void ThreadPool::share(const cpu::Crew::Job& job) {
  const int generation = processGeneration();
  if (busyIn_.exchange(generation, std::memory_order_acquire) == generation) return job.call(job.work, 0, job.count);
  const auto release = [](std::atomic<int>* busyIn) { busyIn->store(0, std::memory_order_release); };
  const std::unique_ptr<std::atomic<int>, decltype(release)> claim(&busyIn_, release);
  abandonInheritedCrew();
  if (!crew_) {
    crew_ = std::make_unique<cpu::Crew>(threads_ - 1);
    crewGeneration_ = generation;
  }
  crew_->run(job);
}

ThreadPool& sharedThreadPool(int threads) {
  // Finding one takes no lock, which a child of `fork` might inherit held.
  struct Slot {
    ~Slot() { delete pool; }
    std::atomic<ThreadPool*> pool;
  };
  static std::array<Slot, mostThreads> slots;
  std::atomic<ThreadPool*>& shared = slots[resolveThreads(threads) - 1].pool;
  if (shared == nullptr) {
    auto fresh = std::make_unique<ThreadPool>(threads);
    if (ThreadPool* none = nullptr; shared.compare_exchange_strong(none, fresh.get())) std::ignore = fresh.release();
  }
  return *shared;
}

}  // namespace lamina::detail
