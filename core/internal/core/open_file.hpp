#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>

namespace lamina::detail {

/// A file or a folder that stays the same one whatever becomes of its name. These throw IoError.
class OpenFile {
 public:
  /// A relative `path` starts from the `folder`, if there is one.
  explicit OpenFile(const std::filesystem::path& path, const OpenFile* folder = nullptr);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  bool isFolder() const { return isFolder_; }
  bool contains(const std::string& name) const;

  /// As it was opened.
  std::int64_t size() const;

  /// Fills all of `bytes`.
  void read(std::int64_t offset, std::span<char> bytes) const;

  /// For a library that reads on its own, and closes it.
  std::FILE* stream() const;

  /// Whether something has written into it since it was opened.
  bool hasChanged() const;

 private:
  [[noreturn]] static void refuseToRead(int errorNumber);

  int descriptor_;
  bool isFolder_ = false;
  bool isRegular_ = false;
  std::int64_t size_ = 0;
  std::int64_t modified_ = 0;
};

}  // namespace lamina::detail
