#include <lamina/core/ops/layout.hpp>
#include <lamina/core/ops/reduction.hpp>

#include "core/collective.hpp"
#include "core/fail.hpp"
#include "ops/rules.hpp"

namespace lamina {

Tensor detail::sumAcross(const Tensor& x, std::function<void(std::span<float>)> sum) {
  return apply(op::SumAcross{std::move(sum)}, {toFloat(x)}, {x.shape()});
}

namespace ops {

using namespace detail;

namespace {

using Kind = op::Reduce::Kind;

Tensor reduce(Kind kind, const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  std::vector<bool> reduced(x.rank(), axes.empty());
  for (const int axis : axes) {
    if (reduced[x.shape().resolveAxis(axis)]) fail<ValueError>("the axes {} name one twice", axes);
    reduced[x.shape().resolveAxis(axis)] = true;
  }
  Tensor result = x;
  Shape remaining;
  for (int first = 0; first < x.rank();) {
    if (!reduced[first]) {
      remaining.append(x.shape()[first++]);
      continue;
    }
    Shape shape = result.shape();
    int last = first;
    for (; last < x.rank() && reduced[last]; ++last) {
      if (shape[last] == 0 && kind != Kind::Sum && kind != Kind::Mean) {
        fail<ShapeError>("axis {} of {} is empty, so it has no product, and no largest or smallest element", last,
                         x.shape());
      }
      shape[last] = 1;
    }
    result = apply(op::Reduce{kind, first, last}, {result}, {shape, x.dtype()});
    first = last;
  }
  return keepDims ? result : reshape(result, remaining);
}

/// Booleans are counted as integers.
Tensor summable(const Tensor& x) { return cast(x, promote(x.dtype(), DType::Int32)); }

}  // namespace

Tensor sum(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return reduce(Kind::Sum, summable(x), axes, keepDims);
}

Tensor prod(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return reduce(Kind::Product, summable(x), axes, keepDims);
}

Tensor mean(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return reduce(Kind::Mean, toFloat(x), axes, keepDims);
}

Tensor max(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return reduce(Kind::Max, x, axes, keepDims);
}

Tensor min(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return reduce(Kind::Min, x, axes, keepDims);
}

Tensor any(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return max(cast(x, DType::Bool), axes, keepDims);
}

Tensor all(const Tensor& x, const std::vector<int>& axes, bool keepDims) {
  return min(cast(x, DType::Bool), axes, keepDims);
}

Tensor cumsum(const Tensor& x, int axis) { return applyAlong(axis, op::CumSum{}, summable(x)); }

Tensor sort(const Tensor& x, int axis) { return applyAlong(axis, op::Sort{}, x); }

}  // namespace ops
}  // namespace lamina
