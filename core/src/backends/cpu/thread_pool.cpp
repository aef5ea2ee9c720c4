#include "backends/cpu/thread_pool.hpp"

#include "core/fail.hpp"
#include "core/program.hpp"
#include "core/system.hpp"

#include <pthreadpool.h>

#include <algorithm>
#include <map>
#include <mutex>

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define LAMINA_THREAD_SANITIZER
#endif
#endif
#if defined(__SANITIZE_THREAD__) || defined(LAMINA_THREAD_SANITIZER)
#include <sanitizer/tsan_interface.h>
#define LAMINA_ANNOTATE(event, address) __tsan_##event(address)
#else
#define LAMINA_ANNOTATE(event, address)
#endif

namespace lamina::detail {
namespace {

int resolveThreads(int threads) {
  constexpr int most = 1024;
  if (threads < 0 || threads > most) fail<ValueError>("threads must be from 0 to {}, but got {}", most, threads);
  static const int cores = usableCores();
  return threads == 0 ? cores : threads;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(resolveThreads(threads)), workers_(nullptr, pthreadpool_destroy) {}

void ThreadPool::share(std::int64_t count, const void* work, Call call) {
  if (busy_.test_and_set(std::memory_order_acquire)) return call(work, 0, count);
  if (!workers_) workers_.reset(pthreadpool_create(threads_));

  struct Job {
    const void* work;
    Call call;
    char finished;  // an address to tell ThreadSanitizer of the ordering inside pthreadpool, which it cannot see
  } job{work, call, {}};
  const auto runRange = [](void* context, std::size_t first, std::size_t length) {
    auto* shared = static_cast<Job*>(context);
    LAMINA_ANNOTATE(acquire, shared);
    shared->call(shared->work, static_cast<std::int64_t>(first), static_cast<std::int64_t>(first + length));
    LAMINA_ANNOTATE(release, &shared->finished);
  };
  constexpr std::int64_t rangesPerThread = 16;  // enough for a fast thread to take over from a slow one
  const std::int64_t length = std::max<std::int64_t>(1, count / (threads_ * rangesPerThread));
  LAMINA_ANNOTATE(release, &job);
  pthreadpool_parallelize_1d_tile_1d(workers_.get(), runRange, &job, count, length, PTHREADPOOL_FLAG_DISABLE_DENORMALS);
  LAMINA_ANNOTATE(acquire, &job.finished);
  busy_.clear(std::memory_order_release);
}

std::shared_ptr<ThreadPool> makeThreadPool(int threads) { return std::make_shared<ThreadPool>(threads); }

ThreadPool& sharedThreadPool(int threads) {
  static std::mutex mutex;
  static std::map<int, ThreadPool> pools;
  const int size = resolveThreads(threads);
  const std::scoped_lock lock(mutex);
  return pools.try_emplace(size, size).first->second;
}

}  // namespace lamina::detail
