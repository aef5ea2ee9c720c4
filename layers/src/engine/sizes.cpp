#include "layers/sizes.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

bool couldHoldSizes(const TensorType& type) {
  return type.dtype != DType::String && type.shape.rank() <= 1 && type.shape.isKnown() &&
         type.shape.elementCount() <= Shape::maxRank;
}

Tensor uniformLike(const Tensor& x, float value, DType dtype) {
  return ops::cast(Tensor::full(x.shape(), value), dtype);
}

}  // namespace

Tensor sizesOf(const Shape& shape) {
  std::vector<std::int32_t> sizes;
  std::vector<bool> isKnown;
  for (const Dim size : shape) {
    if (!std::in_range<std::int32_t>(size.valueOr(0))) fail<ShapeError>("the shape {} does not fit in int32", shape);
    sizes.push_back(static_cast<std::int32_t>(size.valueOr(1)));
    isKnown.push_back(size.isKnown());
  }
  return withKnownSizes({Tensor::of({shape.rank()}, std::move(sizes)), Tensor::of({shape.rank()}, std::move(isKnown))});
}

Shape asSizes(const Tensor& sizes) {
  if (TensorAccess::graph(sizes))
    throw ValueError("a size may follow from other sizes, but not from a tensor's values");
  const std::optional<PartialValues> known = knownSizesIn(sizes);
  if (!known) fail<ShapeError>("expected up to {} sizes, but got a tensor of {}", Shape::maxRank, sizes.shape());
  const Tensor whole = ops::cast(known->values, DType::Int64);
  Shape shape;
  for (const std::int64_t size : whole.values<std::int64_t>()) {
    shape.append(known->isKnown.values<bool>()[shape.rank()] ? size : None);
  }
  return shape;
}

std::optional<PartialValues> knownSizesIn(const Tensor& x) {
  if (TensorAccess::graph(x) || !couldHoldSizes(x.type())) return std::nullopt;
  if (const PartialValues* known = TensorAccess::annotation(x)) return *known;
  if (x.hasValues()) return PartialValues{x, uniformLike(x, 1, DType::Bool)};
  return PartialValues{uniformLike(x, 1, x.dtype()), uniformLike(x, 0, DType::Bool)};
}

Tensor withKnownSizes(const PartialValues& known) {
  if (std::ranges::count(known.isKnown.values<bool>(), false) == 0) return known.values;
  const Tensor one = ops::cast(Tensor::full({}, 1), known.values.dtype());
  return TensorAccess::annotated({ops::where(known.isKnown, known.values, one), known.isKnown});
}

Tensor asPlaceholder(const Tensor& x) {
  return couldHoldSizes(x.type()) && !TensorAccess::graph(x) ? x : TensorAccess::abstract(x.type());
}

}  // namespace lamina::detail
