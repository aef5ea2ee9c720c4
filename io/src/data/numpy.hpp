#pragma once

#include <lamina/core/tensor.hpp>

#include "files/archive.hpp"

#include <string>
#include <vector>

namespace lamina::detail {

/// Where integers are `wanted`, float64 becomes int64, as large ids would not survive float32.
Tensor readNpy(const Source& source, DType wanted);

/// An `.npz` file, whose arrays are unpacked only when they are asked for.
class Npz {
 public:
  Npz(const Source& source, DType wanted);

  const std::vector<std::string>& names() const { return names_; }
  Tensor read(const std::string& name) const;

 private:
  Archive archive_;
  DType wanted_;
  std::vector<std::string> names_;
};

}  // namespace lamina::detail
