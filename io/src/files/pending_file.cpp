#include "io/pending_file.hpp"

#include "core/fail.hpp"
#include "core/system.hpp"

#include <array>
#include <cerrno>
#include <random>
#include <system_error>

namespace lamina::detail {

namespace fs = std::filesystem;

PendingFile::PendingFile(fs::path path) : path_(std::move(path)), target_(path_) {
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  if (fs::is_regular_file(old) && !isWritable(path_)) refuse(EACCES);  // which renaming would not heed
  if (fs::is_regular_file(old)) target_ = fs::canonical(path_, error);
  if (fs::is_regular_file(old) || !fs::exists(old)) {
    temporary_ = target_.parent_path() / fmt::format(".lamina-{:08x}.tmp", std::random_device()());
  }
  file_ = openToWrite(temporary_.empty() ? path_ : temporary_, !temporary_.empty());
  if (!file_) refuse(errno);
  if (fs::is_regular_file(old)) takeOverAccess(file_.get(), target_);
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      file_(std::move(other.file_)),
      waiting_(std::move(other.waiting_)) {}

PendingFile::~PendingFile() {
  file_.reset();  // Windows removes no file that is open
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void PendingFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) refuse(errno);
}

void PendingFile::allowSeeking() {
  if (!temporary_.empty() || waiting_) return;
  waiting_ = std::exchange(file_, openTemporary());
  if (!file_) refuse(errno);
}

void PendingFile::seek(std::int64_t offset) {
  if (!seekTo(file_.get(), offset)) refuse(errno);
}

void PendingFile::unspool() {
  seek(0);
  const Stream spool = std::exchange(file_, std::move(waiting_));
  std::array<char, BUFSIZ> chunk{};
  while (std::feof(spool.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), spool.get());
    if (std::ferror(spool.get()) != 0) refuse(errno);
    write({chunk.data(), count});
  }
}

void PendingFile::close() {
  if (!file_) return;
  if (waiting_) unspool();
  if (!temporary_.empty() && !flushToDisk(file_.get())) refuse(errno);
  if (std::fclose(file_.release()) != 0) refuse(errno);
}

void PendingFile::commit() {
  close();
  if (temporary_.empty()) return;
  if (!replaceFile(temporary_, target_)) refuse(errno);
  temporary_.clear();
}

void PendingFile::refuse(int errorNumber) const {
  fail<IoError>("{}: cannot write it: {}", printable(utf8Of(path_)), std::generic_category().message(errorNumber));
}

}  // namespace lamina::detail
