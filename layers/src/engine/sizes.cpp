#include "layers/sizes.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"

#include <limits>

namespace lamina::detail {
namespace {

/// Floats are marked with NaN.
constexpr std::int32_t mark = std::numeric_limits<std::int32_t>::min();

Tensor isMarked(const Tensor& x) { return x.dtype() == DType::Float32 ? ops::notEqual(x, x) : ops::equal(x, mark); }

}  // namespace

Tensor sizesOf(const Shape& shape) {
  std::vector<std::int32_t> sizes;
  for (const Dim size : shape) {
    if (!std::in_range<std::int32_t>(size.valueOr(0))) fail<ShapeError>("the shape {} does not fit in int32", shape);
    sizes.push_back(static_cast<std::int32_t>(size.valueOr(mark)));
  }
  return Tensor::of<std::int32_t>({shape.rank()}, std::move(sizes));
}

Shape asSizes(const Tensor& sizes) {
  if (TensorAccess::graph(sizes))
    throw ValueError("a size may follow from other sizes, but not from a tensor's values");
  const Tensor whole = ops::cast(sizes, DType::Int64);
  Shape shape;
  for (std::int64_t index = 0; index < sizes.shape().elementCount(); ++index) {
    const std::int64_t size = sizes.hasValues() ? whole.values<std::int64_t>()[index] : mark;
    shape.append(size == mark ? None : size);
  }
  return shape;
}

bool mayBeSizes(const Tensor& x) {
  return x.hasValues() && x.dtype() != DType::String && x.rank() <= 1 && x.shape().elementCount() <= Shape::maxRank;
}

bool hasUnknownSizes(const Tensor& x) { return mayBeSizes(x) && ops::sum(isMarked(x)).values<std::int32_t>()[0] != 0; }

Tensors computeWithUnknownSizes(const std::function<Tensors(const Tensors&)>& run, const Tensors& inputs, bool isCast) {
  // NaN spreads through arithmetic and selection just as being unknown does.
  Tensors floats;
  for (const Tensor& input : inputs)
    floats.push_back(ops::where(isMarked(input), std::numeric_limits<float>::quiet_NaN(), input));
  const Tensors spread = isCast ? floats : run(floats);
  Tensors results = run(inputs);
  for (std::size_t index = 0; index < results.size(); ++index) {
    Tensor& result = results[index];
    result = result.dtype() == DType::Float32 ? spread[index] : ops::where(isMarked(spread[index]), mark, result);
  }
  return results;
}

}  // namespace lamina::detail
