#pragma once

#include <lamina/core/tensor.hpp>

#include "files/patchwork.hpp"

#include <memory>
#include <string>
#include <vector>

namespace lamina::detail {

/// Lays out an HDF5 file in memory, so that the library never meets a full disk, and is not held while one is slow.
/// Arrays are not copied. Groups on a path are made as needed.
class Hdf5Writer {
 public:
  Hdf5Writer();

  void addGroup(const std::string& path);
  void addArray(const std::string& path, const Tensor& array);
  void setText(const std::string& object, const std::string& attribute, const std::string& text);
  void setTexts(const std::string& object, const std::string& attribute, const std::vector<std::string>& texts);

  Patchwork finish() &&;

 private:
  struct File;

  std::shared_ptr<File> file_;
};

}  // namespace lamina::detail
