#include "files/zip_member.hpp"

#include "core/fail.hpp"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>
#include <vector>

namespace lamina::detail {
namespace {

[[noreturn]] void refuseDamaged(std::string_view reason) { fail<FormatError>("it is damaged ({})", reason); }

constexpr std::string_view wrongSize = "its size is not the one recorded";

}  // namespace

ZipMember::ZipMember(std::shared_ptr<zip> archive, std::uint64_t index)
    : archive_(std::move(archive)), index_(index), file_(nullptr, zip_fclose) {
  rewind();
  zip_stat_t facts;
  if (zip_stat_index(archive_.get(), index, 0, &facts) != 0 || (facts.valid & ZIP_STAT_SIZE) == 0 ||
      !std::in_range<std::int64_t>(facts.size)) {
    refuseDamaged("its size is not recorded");
  }
  size_ = static_cast<std::int64_t>(facts.size);
  isCompressed_ = facts.comp_method != ZIP_CM_STORE;
}

void ZipMember::read(std::int64_t offset, std::span<char> bytes) {
  if (offset != position_) jumpTo(offset);
  readOn(bytes);
}

void ZipMember::rewind() {
  file_.reset(zip_fopen_index(archive_.get(), index_, 0));
  if (!file_) fail<FormatError>("cannot unpack it: {}", zip_strerror(archive_.get()));
  position_ = 0;
}

void ZipMember::jumpTo(std::int64_t offset) {
  if (!isVerified_) skipTo(size_);  // only an unbroken read has its checksum verified
  if (isCompressed_) {
    if (offset < position_) rewind();
    return skipTo(offset);
  }
  if (zip_fseek(file_.get(), offset, SEEK_SET) != 0) refuseDamaged(zip_file_strerror(file_.get()));
  position_ = offset;
}

void ZipMember::skipTo(std::int64_t offset) {
  constexpr std::int64_t chunkBytes = 1 << 16;
  std::vector<char> chunk(chunkBytes);
  for (std::int64_t left = offset - position_; left > 0; left -= chunkBytes) {
    readOn(std::span(chunk).first(std::min(chunkBytes, left)));
  }
}

void ZipMember::readOn(std::span<char> bytes) {
  while (!bytes.empty()) {
    const std::int64_t count = readSome(bytes);
    if (count == 0) refuseDamaged(wrongSize);
    position_ += count;
    bytes = bytes.subspan(count);
  }
  if (position_ < size_ || isVerified_) return;
  // libzip verifies the checksum only when a read meets the end.
  if (std::array<char, 1> beyond{}; readSome(beyond) != 0) refuseDamaged(wrongSize);
  isVerified_ = true;
  rewind();
}

std::int64_t ZipMember::readSome(std::span<char> bytes) {
  const zip_int64_t count = zip_fread(file_.get(), bytes.data(), bytes.size());
  if (count < 0) refuseDamaged(zip_file_strerror(file_.get()));
  return count;
}

}  // namespace lamina::detail
