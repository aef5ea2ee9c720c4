// Operations along whole axes. Where `axes` is empty, they take every axis.
#pragma once

#include <lamina/core/tensor.hpp>

#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina::ops {

/// With `keepDims`, the axes stay, with the size 1.
Tensor sum(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
Tensor prod(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
Tensor mean(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
Tensor max(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
Tensor min(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
/// The mean square of the distance from the mean.
Tensor variance(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
/// log(sum(exp(x))), without overflow.
Tensor logSumExp(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
/// Whether any, or every, element is true.
Tensor any(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);
Tensor all(const Tensor& x, const std::vector<int>& axes = {}, bool keepDims = false);

/// The running total along an axis.
Tensor cumsum(const Tensor& x, int axis = -1);
/// The running product along an axis.
Tensor cumprod(const Tensor& x, int axis = -1);
/// Ascending along an axis, with NaNs last.
Tensor sort(const Tensor& x, int axis = -1);

}  // namespace lamina::ops
LAMINA_END_PUBLIC
