#pragma once

#include <lamina/core/error.hpp>

#include "core/fail.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lamina::detail {

/// Bytes to read: a file or a folder on disk, or a block of memory.
class Source {
 public:
  enum class Kind : std::uint8_t { Folder, Zip, Hdf5, Json };

  explicit Source(std::filesystem::path path) : path_(std::move(path)), inMemory_(false) {}
  /// `owner` keeps the bytes alive. Without one, the caller does.
  Source(std::string_view bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)), inMemory_(true) {}
  explicit Source(std::span<const std::byte> bytes)
      : Source({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, nullptr) {}

  bool isInMemory() const { return inMemory_; }
  const std::filesystem::path& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }

  /// The bytes from `offset` on, for as long as the result lasts. Null if they cannot be kept.
  std::shared_ptr<const void> share(std::uint64_t offset) const {
    return owner_ && isShared_ ? std::shared_ptr<const void>(owner_, bytes_.data() + offset) : nullptr;
  }
  void keepToItself() { isShared_ = false; }

  std::int64_t size() const;
  /// Up to `count` bytes from the start.
  std::string head(std::int64_t count) const;
  /// Throws FormatError, before reading, if there are more than `limit` bytes.
  std::string readAll(std::int64_t limit) const;

  /// Tells a container by its content. For anything else it throws FormatError, saying what it seems to be.
  Kind kind() const;

 private:
  std::filesystem::path path_;
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
  bool inMemory_;
  bool isShared_ = true;
};

/// Runs `work`, which reads `source`. Errors gain its name, and any but an IoError is the fault of its content.
template <class Work>
decltype(auto) reading(const Source& source, Work&& work) {
  const auto named = [&](const Error& error) {
    return source.isInMemory() ? error.what() : fmt::format("{}: {}", printable(source.path().string()), error.what());
  };
  try {
    return std::forward<Work>(work)();
  } catch (const IoError& error) {
    throw IoError(named(error));
  } catch (const Error& error) {
    throw FormatError(named(error));
  }
}

}  // namespace lamina::detail
