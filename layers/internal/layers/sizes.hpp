// Sizes as tensors, as `tf.shape` gives them. While only shapes are inferred, such a tensor keeps the sizes that are
// known, so that a reshape by it gets all that can be known.
#pragma once

#include "core/tensor_access.hpp"

#include <optional>

namespace lamina::detail {

Tensor sizesOf(const Shape& shape);
/// The elements of a scalar or a vector, with None for those that are not known.
Shape asSizes(const Tensor& sizes);

/// Nothing for a tensor that is traced, or could not be sizes.
std::optional<PartialValues> knownSizesIn(const Tensor& x);
/// The values themselves if they are all known, and otherwise a bare type that keeps those that are.
Tensor withKnownSizes(const PartialValues& known);

/// What later calls infer from: the tensor's type, and any sizes in it.
Tensor asPlaceholder(const Tensor& x);

}  // namespace lamina::detail
