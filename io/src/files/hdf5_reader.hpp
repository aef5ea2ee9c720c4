#pragma once

#include <lamina/core/tensor.hpp>

#include "files/elements.hpp"
#include "files/source.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

/// An HDF5 file from anywhere. Whatever is unsound, would reach outside it or would run a plugin is refused.
/// Objects are named by their paths from the root, which is ".".
class Hdf5Reader {
 public:
  explicit Hdf5Reader(const Source& source);

  /// Of every group and dataset.
  std::vector<std::string> paths() const;
  bool contains(const std::string& path) const;

  /// A group's attribute that is a string or a list of them. Nothing if there is no such attribute.
  std::optional<std::vector<std::string>> texts(const std::string& group, const std::string& attribute) const;
  std::optional<std::string> text(const std::string& group, const std::string& attribute) const;

  /// A dataset's shape, which says nothing of how much the file really holds.
  Shape shape(const std::string& dataset) const;
  /// A dataset of any numeric type, converted.
  Tensor read(const std::string& dataset, DType dtype) const;
  StoredArray array(const std::string& dataset) const {
    return {dataset, std::bind_front(&Hdf5Reader::shape, *this, dataset),
            std::bind_front(&Hdf5Reader::read, *this, dataset)};
  }

 private:
  struct File;

  std::shared_ptr<File> file_;
};

}  // namespace lamina::detail
