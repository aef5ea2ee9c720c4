#pragma once

#include <lamina/core/tensor.hpp>

#include "files/archive.hpp"

#include <string>
#include <vector>

namespace lamina::detail {

/// An `.npz` file, whose arrays are unpacked only when they are asked for.
class Npz {
 public:
  explicit Npz(const Source& source);

  const std::vector<std::string>& names() const { return names_; }
  Tensor read(const std::string& name) const;

 private:
  Archive archive_;
  std::vector<std::string> names_;
};

}  // namespace lamina::detail
