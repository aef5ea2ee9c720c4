#include "core/system.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <limits>

namespace lamina::detail {

std::int64_t physicalMemoryBytes() {
  const std::int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : std::numeric_limits<std::int64_t>::max();
}

void preferHugePages([[maybe_unused]] void* block, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // only a hint, so a refusal does not matter
#endif
}

bool isTerminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

bool flushToDisk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

}  // namespace lamina::detail
