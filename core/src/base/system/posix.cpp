#include "core/system.hpp"

#include "core/fail.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <memory>
#include <system_error>

namespace lamina::detail {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File temporaryFile(std::string_view content = "") {
  File file(std::tmpfile(), std::fclose);
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    fail<IoError>("cannot write a temporary file: {}", std::generic_category().message(errno));
  }
  return file;
}

std::string contentOf(const File& file) {
  std::string content(lseek(fileno(file.get()), 0, SEEK_END), '\0');
  if (pread(fileno(file.get()), content.data(), content.size(), 0) != std::ssize(content)) {
    throw IoError("cannot read a temporary file");
  }
  return content;
}

}  // namespace

std::int64_t physicalMemoryBytes() {
  const std::int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? pages * sysconf(_SC_PAGESIZE) : std::numeric_limits<std::int64_t>::max();
}

int processGeneration() {
  static std::atomic<int> generation = 1;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

void preferHugePages([[maybe_unused]] void* block, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // only a hint, so a refusal does not matter
#endif
}

bool isTerminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

int terminalWidth(std::FILE* file) {
  winsize size{};
  return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string environmentVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): lamina sets none
  return value != nullptr ? value : "";
}

std::string runFilter(std::vector<std::string> command, std::string_view input) {
  // Files, since pipes would block unless they were all served at once.
  const std::array streams{temporaryFile(input), temporaryFile(), temporaryFile()};
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream)
    posix_spawn_file_actions_adddup2(&actions, fileno(streams[stream].get()), stream);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail<IoError>("cannot run `{}`: {}", command[0], std::generic_category().message(error));

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  constexpr int notStarted = 127;  // the other way in which POSIX lets posix_spawnp report it
  if (WIFEXITED(status) && WEXITSTATUS(status) == notStarted) fail<IoError>("cannot run `{}`", command[0]);
  if (status != 0) fail<IoError>("`{}` failed: {}", command[0], quote(contentOf(streams[2])));
  return contentOf(streams[1]);
}

bool flushToDisk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

void flushToDisk(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

bool isWritable(const std::filesystem::path& file) {
  struct stat facts{};
  return stat(file.c_str(), &facts) == 0 && (facts.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) != 0 &&
         faccessat(AT_FDCWD, file.c_str(), W_OK, AT_EACCESS) == 0;
}

void takeOverAccess(std::FILE* file, const std::filesystem::path& original) {
  struct stat facts{};
  if (stat(original.c_str(), &facts) != 0) return;
  // Only root may give a file away, but anyone may choose among their own groups.
  for (const uid_t owner : {facts.st_uid, static_cast<uid_t>(-1)}) {
    if (fchown(fileno(file), owner, facts.st_gid) == 0) break;
  }
  fchmod(fileno(file), facts.st_mode & 07777U);
}

}  // namespace lamina::detail
