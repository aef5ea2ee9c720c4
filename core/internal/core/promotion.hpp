#pragma once

#include <lamina/core/dtype.hpp>

namespace lamina::detail {

/// The dtype in which an op computes with operands of these two. Throws ValueError for strings.
DType promote(DType left, DType right);

}  // namespace lamina::detail
