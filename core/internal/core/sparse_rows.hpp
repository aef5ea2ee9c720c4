// The gradient of a table from which a batch takes a few rows, without the zeros of all the others.
#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>

namespace lamina::detail {

struct SparseRows {
  Tensor indices;  ///< A vector of int64, in order. Where one repeats, all but its last row are zeros
  Tensor rows;
};

/// Nothing unless the traced `gradient` is made only of those of `ops::take` along axis 0, of fewer rows than it has.
std::optional<SparseRows> sparseRowsOf(const Tensor& gradient);

/// The `table` with other rows. Where an index repeats, its last row wins.
Tensor withRows(const Tensor& table, const SparseRows& rows);

}  // namespace lamina::detail
