#pragma once

#include <lamina/core/tensor.hpp>
#include <lamina/models/model.hpp>

#include <cstdio>
#include <filesystem>
#include <memory>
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
  /// Gets it all onto the disk. After this, little is left that can make `commit` fail.
  void close();
  void commit();

 private:
  [[noreturn]] void refuse(int errorNumber) const;

  std::filesystem::path path_;
  std::filesystem::path target_;     // with links resolved
  std::filesystem::path temporary_;  // empty for a device or a pipe, which is written directly
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

// The two halves of saving, for callers whose several files should appear together. Each result is closed.
PendingFile prepareModelFile(const Model& model, const std::filesystem::path& path);
PendingFile prepareNpyFile(const Tensor& tensor, const std::filesystem::path& path);

enum class SaveFormat : std::uint8_t { Keras, LegacyH5, Json, Weights };

/// By the end of the name. Throws ValueError, listing the endings, for any other.
SaveFormat saveFormatOf(const std::filesystem::path& path);
/// Likewise, as Graphviz names it.
std::string plotFormatOf(const std::filesystem::path& path);

}  // namespace lamina::detail
