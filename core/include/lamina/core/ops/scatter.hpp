// Operations that write to positions. An index that is out of range throws ValueError as the op runs.
#pragma once

#include <lamina/core/tensor.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina::ops {

/// Zeros of this shape, to which the `values` are added, as floats. The last axis of the `indices` has a position on
/// each of the first axes of the result, so indices of (n, 2) into (rows, columns, depth) take values of (n, depth).
Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape);
/// x with the `updates` at such indices. Of equal indices, the last wins.
Tensor scatterUpdate(const Tensor& x, const Tensor& indices, const Tensor& updates);

/// For each id from 0 to `count` - 1, the sum of the rows of `data` that have it, as floats. There is one id for each
/// row, and a row with a negative id is left out.
Tensor segmentSum(const Tensor& data, const Tensor& ids, Dim count);
/// Likewise their largest elements, or the lowest float where no row has the id. It takes `count` times the memory of
/// the data.
Tensor segmentMax(const Tensor& data, const Tensor& ids, Dim count);

}  // namespace lamina::ops
LAMINA_END_PUBLIC
