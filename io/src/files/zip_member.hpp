#pragma once

#include <cstdint>
#include <memory>
#include <span>

struct zip;
struct zip_file;

namespace lamina::detail {

/// A file in a zip, unpacked as it is read. Damage throws FormatError: for a reader that goes through it in order, at
/// the latest with the last byte, and for any other at its first jump.
class ZipMember {
 public:
  ZipMember(std::shared_ptr<zip> archive, std::uint64_t index);

  std::int64_t size() const { return size_; }

  /// If it is, each jump backwards means unpacking it from the start.
  bool isCompressed() const { return isCompressed_; }

  /// Fills all of `bytes`, which must lie inside it.
  void read(std::int64_t offset, std::span<char> bytes);

 private:
  void rewind();
  void jumpTo(std::int64_t offset);
  void skipTo(std::int64_t offset);
  void readOn(std::span<char> bytes);
  std::int64_t readSome(std::span<char> bytes);

  std::shared_ptr<zip> archive_;
  std::uint64_t index_;
  std::unique_ptr<zip_file, int (*)(zip_file*)> file_;
  std::int64_t size_ = 0;
  std::int64_t position_ = 0;
  bool isCompressed_ = false;
  bool isVerified_ = false;
};

}  // namespace lamina::detail
