// The threads that lamina starts itself.
#include "backends/cpu/thread_pool.hpp"
#include "support/barrier.hpp"
#include "support/support.hpp"

#ifndef _WIN32
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>
#include <tuple>

namespace lamina::test {
namespace {

using detail::ThreadPool;

constexpr std::int64_t worthSharing = 1 << 20;

bool visitsEachOnce(ThreadPool& pool, std::int64_t count) {
  std::vector<int> visits(count);
  pool.forEach(count, worthSharing, [&](std::int64_t index) { ++visits[index]; });
  return std::ranges::count(visits, 1) == count;
}

TEST_CASE("a pool does each item once, whether its helpers are awake or asleep") {
  for (const int threads : {2, 3, 8}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 300; ++count) {
      if (count % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      REQUIRE(visitsEachOnce(pool, count));
    }
  }
}

#ifndef _WIN32
/// Runs `work` on the one helper of a pool of two. It returns only if there is one.
void onHelper(ThreadPool& pool, const std::function<void()>& work) {
  Barrier bothAreIn(2);
  pool.forEach(2, worthSharing, [&, caller = std::this_thread::get_id()](std::int64_t) {
    bothAreIn.arriveAndWait();
    if (std::this_thread::get_id() != caller) work();
  });
}

// ThreadSanitizer holds back a signal to a thread that is asleep.
TEST_CASE("a job does not wait for a helper that cannot run" * doctest::skip(isSanitized || isEmulated)) {
  static std::atomic<bool> isHeld;
  ThreadPool pool(2);
  pthread_t helper{};
  onHelper(pool, [&] { helper = pthread_self(); });
  const auto before = std::signal(SIGUSR1, [](int) {
    for (isHeld = true; isHeld;) sched_yield();
  });
  REQUIRE(pthread_kill(helper, SIGUSR1) == 0);
  while (!isHeld) std::this_thread::yield();
  CHECK(visitsEachOnce(pool, 100));
  isHeld = false;
  std::ignore = std::signal(SIGUSR1, before);
}
#endif

#ifdef __linux__
TEST_CASE("an idle helper goes to sleep") {
  ThreadPool pool(2);
  pid_t helper = 0;
  onHelper(pool, [&] { helper = gettid(); });
  std::string state;
  for (int look = 0; look < 6000 && state != "S"; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::ifstream("/proc/self/task/" + std::to_string(helper) + "/stat") >> state >> state >> state;
  }
  CHECK(state == "S");
}
#endif

#ifndef _WIN32
bool holdsInChild(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// ThreadSanitizer allows no new threads in the child of a process that has some.
TEST_CASE("a child of fork gets helpers of its own" * doctest::skip(isSanitized || isEmulated)) {
  auto used = std::make_unique<ThreadPool>(2);
  onHelper(*used, [] {});
  CHECK(holdsInChild([&] { return onHelper(*used, [] {}), visitsEachOnce(*used, 100); }));
  CHECK(holdsInChild([&] { return used.reset(), true; }));
}
#endif

#ifdef __GLIBC__
TEST_CASE("where no thread can start, the caller works alone" * doctest::skip(isSanitized || isEmulated)) {
  CHECK(holdsInChild([] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60U);
    ThreadPool pool(4);
    return pthread_setattr_default_np(&impossible) == 0 && visitsEachOnce(pool, 100) &&
           std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) == 1;
  }));
}
#endif

}  // namespace
}  // namespace lamina::test
