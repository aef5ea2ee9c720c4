// The gradient of a matrix of weights, before it is multiplied out.
#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>

namespace lamina::detail {

/// The sum of the outer products of two matrices' rows.
struct OuterProducts {
  Tensor inputs;
  Tensor cotangents;

  Tensor sum() const;
};

/// Nothing unless the traced `gradient` is that of the right side of one `ops::matmul`.
std::optional<OuterProducts> outerProductsOf(const Tensor& gradient);

}  // namespace lamina::detail
