// The ops whose arguments take some working out.
#pragma once

#include "layers/operation.hpp"

namespace lamina::detail {

/// Python's `x[key]`, for integers, slices, `None` and `...`, or one tensor of indices.
Tensor getItem(const OperationCall& call);
Tensors splitAt(const OperationCall& call);
Tensor padByWidths(const OperationCall& call);
Tensor tile(const OperationCall& call);
Tensor takeAlongAxis(const OperationCall& call);
/// From `start_indices`, a block of some `shape`, in which -1 is all the rest.
Tensor sliceBySizes(const OperationCall& call);

}  // namespace lamina::detail
