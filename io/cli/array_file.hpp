#pragma once

#include <lamina/core/tensor.hpp>

#include "io/pending_file.hpp"

#include <memory>
#include <string>

namespace lamina::cli {

/// An `--output` of `predict`, which is given some rows at a time.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  virtual void append(const Tensor& rows) = 0;

  /// The result has only to be committed.
  virtual detail::PendingFile finish() = 0;
};

struct ArrayDescription {
  std::string name;
  TensorType type;
  std::span<const std::string> sampleNames;  ///< One for each row, or none
};

/// A table for ".csv", an image for ".png" or ".jpg", and NumPy's format for any other name.
std::unique_ptr<ArrayFile> createArrayFile(const std::string& path, const ArrayDescription& array);

}  // namespace lamina::cli
