#ifndef _WIN32

#include "base/system/filter.hpp"
#include "base/system/waiting.hpp"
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
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <limits>
#include <system_error>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())  // which only a program has there, and not a library
#endif

namespace lamina::detail {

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

void sleepWhile(std::atomic<std::uint32_t>& value, std::uint32_t old) { value.wait(old); }
void wakeAll(std::atomic<std::uint32_t>& value) { value.notify_all(); }

void prepareStandardStreams() {}

bool isTerminal(std::FILE* file) { return isatty(fileno(file)) != 0; }

int terminalWidth(std::FILE* file) {
  winsize size{};
  return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string environmentVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): lamina sets none
  return value != nullptr ? value : "";
}

std::tm localTimeNow() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return local;
}

bool runProgram(std::vector<std::string> command, const std::array<Stream, 3>& streams) {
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
  return status == 0;
}

std::string utf8Of(const std::filesystem::path& path) { return path.native(); }
std::filesystem::path pathFromUtf8(std::string_view text) { return text; }

Stream openToWrite(const std::filesystem::path& path, bool mustBeNew) {
  return Stream(std::fopen(path.c_str(), mustBeNew ? "wbx" : "wb"));
}

Stream openTemporary() { return Stream(std::tmpfile()); }

bool seekTo(std::FILE* file, std::int64_t offset) { return fseeko(file, offset, SEEK_SET) == 0; }

bool flushToDisk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

bool replaceFile(const std::filesystem::path& file, const std::filesystem::path& target) {
  if (std::rename(file.c_str(), target.c_str()) != 0) return false;
  const std::filesystem::path folder = target.has_parent_path() ? target.parent_path() : ".";
  if (const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
  return true;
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

#endif
