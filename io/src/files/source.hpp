#pragma once

#include "core/fail.hpp"
#include "core/open_file.hpp"
#include "core/system.hpp"

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// Bytes to read: a file or a folder on disk, or a block of memory. A path is opened once, on first use, for the
/// Source and all its copies, so a file that is replaced meanwhile is read whole as it was.
class Source {
 public:
  enum class Kind : std::uint8_t {
    Folder,
    Zip,
    Tar,
    Compressed,
    Hdf5,
    Json,
    Yaml,
    Pickle,
    CheckpointIndex,
    SavedModel,
    Graph
  };

  explicit Source(std::filesystem::path path) : disk_(std::make_shared<OnDisk>()) { disk_->path = std::move(path); }

  /// `owner` keeps the bytes alive. Without one, the caller does.
  Source(std::string_view bytes, std::shared_ptr<const void> owner) : bytes_(bytes), owner_(std::move(owner)) {}

  explicit Source(std::span<const std::byte> bytes)
      : Source({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, nullptr) {}

  static Source holding(std::string bytes);

  bool isInMemory() const { return disk_ == nullptr; }
  const std::filesystem::path& path() const { return disk_->path; }
  const OpenFile& file() const;
  std::string_view bytes() const { return bytes_; }

  /// A file in this folder. It counts as a part of the folder for `checkUnchanged`.
  Source member(const std::string& name) const;

  /// The folder that this file is in. Throws FormatError if it is in memory, and so lacks the files beside it.
  Source folder() const;
  /// The same without its first bytes.
  Source from(std::int64_t offset) const;

  /// The bytes from `offset` on, for as long as the result lasts. Null if they cannot be kept.
  std::shared_ptr<const void> share(std::uint64_t offset) const {
    return owner_ && isShared_ ? std::shared_ptr<const void>(owner_, bytes_.data() + offset) : nullptr;
  }

  void keepToItself() { isShared_ = false; }

  std::int64_t size() const;

  /// Fills all of `bytes`, which must lie inside it.
  void read(std::int64_t offset, std::span<char> bytes) const;

  /// Up to `count` bytes from the start.
  std::string head(std::int64_t count) const;

  /// Throws FormatError, before reading, if there are more than `limit` bytes.
  std::string readAll(std::int64_t limit) const;

  /// Itself, or else all its bytes, within the memory budget.
  Source inMemory() const;

  /// Tells a container by its content. For anything else it throws FormatError, saying what it seems to be.
  Kind kind() const;

  /// Where HDF5's own data starts, which is after any block of the user's.
  std::optional<std::int64_t> startOfHdf5() const;

  /// Throws IoError if something wrote into the file since it was opened.
  void checkUnchanged() const;

 private:
  struct OnDisk {
    std::filesystem::path path;
    std::optional<OpenFile> file;
    std::vector<Source> members;
  };

  std::shared_ptr<OnDisk> disk_;
  std::int64_t skipped_ = 0;  // of a file
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
  bool isShared_ = true;
};

/// Runs `work`, which reads `source`. Errors gain its name, and any but an IoError is the fault of its content.
template <class Work>
decltype(auto) reading(const Source& source, Work&& work) {
  const auto named = [&](const Error& error) {
    return source.isInMemory() ? error.what() : fmt::format("{}: {}", printable(utf8Of(source.path())), error.what());
  };
  try {
    try {
      return std::forward<Work>(work)();
    } catch (const Error&) {
      source.checkUnchanged();  // which would be the cause
      throw;
    }
  } catch (const IoError& error) {
    throw IoError(named(error));
  } catch (const Error& error) {
    throw FormatError(named(error));
  }
}

}  // namespace lamina::detail
