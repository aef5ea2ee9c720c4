#pragma once

#include "backends/cuda/kernels/memory.hpp"

namespace lamina::detail::cuda::kernels {

/// The plain kernel for what cuBLASLt serves, in its terms: a batch of products of matrices that are stored column by
/// column. Each element of the result has a thread.
struct Product {
  /// As it is stored.
  struct Matrix {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t batchStride = 0;
    bool isTransposed = false;  ///< For the product

    LAMINA_ON_ANY_DEVICE std::int64_t offsetOf(std::int64_t item, std::int64_t row, std::int64_t column) const {
      return item * batchStride + (isTransposed ? row * rows + column : column * rows + row);
    }
  };

  Matrix left{};
  Matrix right{};
  Matrix result{};
  std::int64_t batch = 1;
  bool mayRound = false;  ///< Its operands, to TF32

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const Cell cell(element, result.columns, result.rows);
    const std::int64_t depth = left.isTransposed ? left.rows : left.columns;
    double total = 0;
    for (std::int64_t term = 0; term < depth; ++term) {
      total += memory.operand(0)[left.offsetOf(cell.outer, cell.inner, term)] *
               memory.operand(1)[right.offsetOf(cell.outer, term, cell.place)];
    }
    memory.result()[result.offsetOf(cell.outer, cell.inner, cell.place)] = static_cast<float>(total);
  }
};

}  // namespace lamina::detail::cuda::kernels
