#include "core/system.hpp"

#ifdef __linux__
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

namespace lamina::detail {
namespace {

constexpr int noQuota = std::numeric_limits<int>::max();

int coresAllowed() {
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// Version 2 of control groups keeps the two times in one file, and version 1 in two. No limit is "max" or -1.
int quotaOf(const std::filesystem::path& group) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  std::ifstream(group / "cpu.max") >> time >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> time;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return time > 0 && period > 0 ? static_cast<int>(std::min<std::int64_t>((time - 1) / period + 1, noQuota)) : noQuota;
}

}  // namespace

std::optional<int> coresInQuota(const std::filesystem::path& root) {
  int cores = noQuota;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(memberships, number, ':') &&
                                              std::getline(memberships, controllers, ':') &&
                                              std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path group = root / (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    cores = std::min(cores, quotaOf(group));
    for (const std::filesystem::path& inner : std::filesystem::path(path).relative_path()) {
      cores = std::min(cores, quotaOf(group /= inner));
    }
  }
  return cores != noQuota ? std::optional(cores) : std::nullopt;
}

int usableCores() { return std::min(coresAllowed(), coresInQuota().value_or(noQuota)); }

// With other compilers and systems, the kernels for these have never been run.
bool processorHas([[maybe_unused]] Extension extension) {
#if defined(__x86_64__) && defined(__GNUC__)
  if (extension == Extension::Avx512BFloat16) return __builtin_cpu_supports("avx512bf16");
  if (extension == Extension::Avx512Vnni) return __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__) && defined(__linux__)
  if (extension == Extension::NeonDotProduct) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return false;
}

}  // namespace lamina::detail
