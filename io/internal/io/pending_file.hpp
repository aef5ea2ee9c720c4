#pragma once

#include "core/system.hpp"

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace lamina::detail {

/// A file that is written under another name, and takes its own on `commit`. Without that, it is removed.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path path);
  PendingFile(PendingFile&& other) noexcept;
  PendingFile& operator=(PendingFile&&) = delete;
  ~PendingFile();

  void write(std::string_view bytes);

  /// Must come before any `write`. A pipe or a device then gets nothing until `close`.
  void allowSeeking();
  void seek(std::int64_t offset);
  /// Gets it all onto the disk. After this, little is left that can make `commit` fail.
  void close();
  void commit();

 private:
  void unspool();
  [[noreturn]] void refuse(int errorNumber) const;

  std::filesystem::path path_;
  std::filesystem::path target_;     // with links resolved
  std::filesystem::path temporary_;  // empty for a device or a pipe, which is written directly
  Stream file_;
  Stream waiting_;  // the pipe, while `file_` stands in for it
};

}  // namespace lamina::detail
