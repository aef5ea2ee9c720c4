// Numbers that stand for a token, a class or a position.
#pragma once

#include <lamina/core/tensor.hpp>

namespace lamina::detail {

/// False where a cast to integers would make up an id of 0: for a NaN, and between -1 and 0.
constexpr bool mayBeId(double value) { return value >= 0 || value <= -1; }
Tensor mayBeIds(const Tensor& x);

/// As `ops::cast`, but a cast to integers throws ValueError, as it runs, unless all of x may be ids.
Tensor toIds(const Tensor& x, DType dtype = DType::Int64);

}  // namespace lamina::detail
