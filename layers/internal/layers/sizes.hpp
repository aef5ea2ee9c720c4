// tf.keras models compute with `tf.shape`. Its result has values even while only shapes are inferred, with a mark for
// each size that is None, so that a reshape by it gets all that is known.
#pragma once

#include <lamina/core/tensor.hpp>

#include <functional>

namespace lamina::detail {

Tensor sizesOf(const Shape& shape);
/// The elements of a scalar or a vector. They are None where they are marked, or where it has no values.
Shape asSizes(const Tensor& sizes);

/// Whether it has values, and is small enough to be a shape.
bool mayBeSizes(const Tensor& x);
bool hasUnknownSizes(const Tensor& x);
/// Applies an op to tensors that all have values. Whatever it computes from a marked element is marked.
Tensors computeWithUnknownSizes(const std::function<Tensors(const Tensors&)>& run, const Tensors& inputs, bool isCast);

}  // namespace lamina::detail
