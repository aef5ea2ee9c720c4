#include "core/system.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <thread>

namespace lamina::detail {

std::int64_t physicalMemoryBytes() {
  const std::int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : std::numeric_limits<std::int64_t>::max();
}

int usableCores() {
#ifdef CPU_COUNT
  if (cpu_set_t allowed; sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void preferHugePages([[maybe_unused]] void* block, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // only a hint, so a refusal does not matter
#endif
}

bool isTerminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

bool flushToDisk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

}  // namespace lamina::detail
