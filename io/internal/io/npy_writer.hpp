#pragma once

#include <lamina/core/tensor.hpp>

#include "io/pending_file.hpp"

#include <cstdint>
#include <filesystem>

namespace lamina::detail {

/// Writes an `.npy` file some rows at a time. Strings must come all at once, since the longest sets the width of all.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const TensorType& type);

  void append(const Tensor& rows);

  /// The result is closed, and has only to be committed.
  PendingFile finish() &&;

 private:
  PendingFile file_;
  std::int64_t missingElements_;
};

}  // namespace lamina::detail
