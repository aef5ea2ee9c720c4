#pragma once

#include "files/archive.hpp"
#include "models/rows.hpp"

#include <string>
#include <vector>

namespace lamina::detail {

/// Where integers are `wanted`, float64 becomes int64, as large ids would not survive float32. An array in
/// Fortran's order is read at once. Errors name the file, here and below.
RowsPtr openNpy(const Source& source, DType wanted);

/// An `.npz` file, whose arrays are unpacked only when they are asked for.
class Npz {
 public:
  Npz(const Source& source, DType wanted);

  const std::vector<std::string>& names() const { return names_; }
  RowsPtr open(const std::string& name) const;

 private:
  Source source_;
  Archive archive_;
  DType wanted_;
  std::vector<std::string> names_;
};

}  // namespace lamina::detail
