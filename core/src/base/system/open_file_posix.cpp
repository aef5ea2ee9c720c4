#ifndef _WIN32

#include "core/open_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace lamina::detail {
namespace {

std::int64_t nanosecondsOf(const struct stat& facts) {
#ifdef __APPLE__
  const timespec& time = facts.st_mtimespec;
#else
  const timespec& time = facts.st_mtim;
#endif
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U + time.tv_nsec);
}

}  // namespace

// Opening a pipe would otherwise wait for a writer.
OpenFile::OpenFile(const std::filesystem::path& path, const OpenFile* folder)
    : descriptor_(
          openat(folder != nullptr ? folder->descriptor_ : AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) refuseToRead(errno);
  if (struct stat facts{}; fstat(descriptor_, &facts) == 0) {
    isFolder_ = S_ISDIR(facts.st_mode);
    isRegular_ = S_ISREG(facts.st_mode);
    size_ = facts.st_size;
    modified_ = nanosecondsOf(facts);
  }
}

OpenFile::~OpenFile() { close(descriptor_); }

bool OpenFile::contains(const std::string& name) const { return faccessat(descriptor_, name.c_str(), F_OK, 0) == 0; }

void OpenFile::read(std::int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) refuseToRead(count < 0 ? errno : EIO);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::FILE* OpenFile::stream() const {
  const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  std::FILE* const file = copy >= 0 ? fdopen(copy, "rb") : nullptr;
  if (file != nullptr) return file;
  const int reason = errno;
  close(copy);
  refuseToRead(reason);
}

bool OpenFile::hasChanged() const {
  struct stat facts{};
  return isRegular_ && fstat(descriptor_, &facts) == 0 && (facts.st_size != size_ || nanosecondsOf(facts) != modified_);
}

}  // namespace lamina::detail

#endif
