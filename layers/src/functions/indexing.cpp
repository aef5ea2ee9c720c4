#include "functions/indexing.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail::kinds {
namespace {

Tensor applySpan(const Tensor& x, int axis, const Index::Span& span) {
  if (span.start == None || span.stop == None || span.step == None) {
    return TensorAccess::abstract({x.shape().with(axis, None), x.dtype()});
  }
  const auto bound = [](const std::optional<Dim>& given) {
    return given ? std::optional(given->value()) : std::nullopt;
  };
  return ops::sliceAxis(x, axis, {bound(span.start), bound(span.stop), span.step.value()});
}

Tensor pickOne(const Tensor& x, int axis, std::int64_t position) {
  const auto stop = position == -1 ? std::nullopt : std::optional((Dim(position) + 1).value());
  return ops::squeeze(ops::sliceAxis(x, axis, {position, stop}), axis);
}

}  // namespace

Tensor getItem(const Tensor& x, const Index& key) {
  const auto takesAxis = [](const Index::Part& part) {
    return !std::holds_alternative<Index::NewAxis>(part) && !std::holds_alternative<Argument::Ellipsis>(part);
  };
  const int unnamed = x.rank() - static_cast<int>(std::ranges::count_if(key.parts, takesAxis));
  if (unnamed < 0) fail<ShapeError>("there are too many indices for the shape {}", x.shape());

  Tensor y = x;
  int axis = 0;
  for (const Index::Part& part : key.parts) {
    if (std::holds_alternative<Index::NewAxis>(part)) {
      y = ops::expandDims(y, axis++);
    } else if (!takesAxis(part)) {
      axis += unnamed;
    } else if (const auto* span = std::get_if<Index::Span>(&part)) {
      y = applySpan(y, axis++, *span);
    } else if (const auto* position = std::get_if<std::int64_t>(&part)) {
      y = pickOne(y, axis, *position);
    } else if (key.parts.size() == 1 && std::get<Tensor>(part).dtype() != DType::Bool) {
      y = ops::take(y, std::get<Tensor>(part));
    } else {
      throw ValueError("lamina does not support indexing with a mask, or with an array beside other indices");
    }
  }
  return y;
}

}  // namespace lamina::detail::kinds
