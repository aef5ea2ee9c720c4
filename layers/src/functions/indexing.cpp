#include "functions/indexing.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <map>

namespace lamina::detail {
namespace {

bool isTagged(const ConfigValue& value, std::string_view tag) {
  return value.isConfig() && value.config().get<std::string>("class_name", "") == tag;
}

Tensor withUnknownSize(const Tensor& x, int axis) {
  return TensorAccess::abstract({x.shape().with(axis, None), x.dtype()});
}

Tensor applySlice(const Tensor& x, int axis, const Config& bounds, const OperationCall& call) {
  std::array<std::optional<std::int64_t>, 3> parts;
  for (std::size_t part = 0; const char* key : {"start", "stop", "step"}) {
    if (const auto bound = bounds.get<ConfigValue>(key, {}); !bound.isNull()) {
      const Dim position = call.toSizes(bound).front();
      if (!position.isKnown()) return withUnknownSize(x, axis);
      parts.at(part) = position.value();
    }
    ++part;
  }
  return ops::sliceAxis(x, axis, {parts[0], parts[1], parts[2].value_or(1)});
}

}  // namespace

Tensor getItem(const OperationCall& call) {
  Tensor x = call.tensor();
  const ConfigValue key = call.value("key");
  const ConfigValue::List parts = key.isList() ? key.list() : ConfigValue::List{key};
  const auto takesAxis = [](const ConfigValue& part) { return !part.isNull() && !isTagged(part, "__ellipsis__"); };
  const int unnamed = x.rank() - static_cast<int>(std::ranges::count_if(parts, takesAxis));
  if (unnamed < 0) fail<ShapeError>("there are too many indices for the shape {}", x.shape());
  int axis = 0;
  for (const ConfigValue& part : parts) {
    if (part.isNull()) {
      x = ops::expandDims(x, axis++);
    } else if (!takesAxis(part)) {
      axis += unnamed;
    } else if (isTagged(part, "__slice__")) {
      x = applySlice(x, axis++, part.config().get<Config>("config"), call);
    } else if (part.isInteger()) {
      const auto index = part.as<int>();
      x = ops::squeeze(ops::sliceAxis(x, axis, {index, index == -1 ? std::nullopt : std::optional(index + 1L)}), axis);
    } else if (const Tensor indices = call.toTensor(part); parts.size() == 1 && indices.dtype() != DType::Bool) {
      x = ops::take(x, indices);
    } else {
      throw ValueError("lamina does not support indexing with a mask, or with an array beside other indices");
    }
  }
  return x;
}

Tensors splitAt(const OperationCall& call) {
  const Tensor x = call.tensor();
  const int axis = call.get("axis", 0);
  if (call.value("indices_or_sections").isNumber()) return ops::split(x, call.get<int>("indices_or_sections"), axis);
  Tensors parts;
  Range range;
  for (const int cut : call.integers("indices_or_sections")) {
    parts.push_back(ops::sliceAxis(x, axis, {std::exchange(range.start, cut), cut}));
  }
  parts.push_back(ops::sliceAxis(x, axis, range));
  return parts;
}

Tensor padByWidths(const OperationCall& call) {
  Tensor x = call.tensor();
  const Tensor widths = ops::broadcastTo(ops::cast(call.tensor("pad_width"), DType::Int32), {x.rank(), 2});
  const Tensors sides = ops::split(widths, 2, 1);
  const std::vector<int> head = sides[0].toVector<std::int32_t>();
  const std::vector<int> tail = sides[1].toVector<std::int32_t>();
  const auto mode = call.get<std::string>("mode", "constant");
  if (mode == "constant") return ops::pad(x, head, tail, {.value = call.get("constant_values", 0.0F)});
  if (mode == "reflect") return ops::pad(x, head, tail, {.mode = PadMode::Reflection});
  if (mode != "symmetric") fail<ValueError>("mode must be constant, reflect or symmetric, but got {}", quote(mode));
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (head[axis] == 0 && tail[axis] == 0) continue;
    if (std::min(head[axis], tail[axis]) < 0 ||
        std::max(head[axis], tail[axis]) > x.shape()[axis].valueOr(std::numeric_limits<int>::max())) {
      fail<ShapeError>("symmetric padding must be from 0 to the axis' size, in {}", x.shape());
    }
    const Tensor mirrored = ops::flip(x, axis);
    const Range last = head[axis] == 0 ? Range{.stop = 0} : Range{.start = -head[axis]};
    x = ops::concatenate(
        {ops::sliceAxis(mirrored, axis, last), x, ops::sliceAxis(mirrored, axis, {.stop = tail[axis]})}, axis);
  }
  return x;
}

Tensor tile(const OperationCall& call) {
  Tensor x = call.tensor();
  const Shape repeats = call.sizes("repeats");
  while (x.rank() < repeats.rank()) x = ops::expandDims(x, 0);
  for (int axis = -1; axis >= -repeats.rank(); --axis) {
    const Dim count = repeats[axis];
    const Shape shape = x.shape();
    const Tensor blocks = ops::reshape(x, {shape.slice(0, axis).product(), 1, shape.slice(axis).product()});
    if (count != 1)
      x = ops::reshape(ops::broadcastTo(blocks, blocks.shape().with(1, count)), shape.with(axis, shape[axis] * count));
  }
  return x;
}

Tensor takeAlongAxis(const OperationCall& call) {
  const int axis = call.get<int>("axis");
  const Tensor rows = ops::moveAxis(call.tensor(), axis, -1);
  const Tensor indices = toIds(ops::moveAxis(call.tensor("indices"), axis, -1));
  const std::int64_t length = rows.shape().back().valueOr(1);
  const Tensor starts = ops::cast(ops::arange(rows.shape().slice(0, -1).product()), DType::Int64) * length;
  const Tensor within = ops::take(ops::arange(rows.shape().back()), indices);  // which also checks them
  return ops::moveAxis(ops::take(ops::reshape(rows, {-1}), ops::reshape(starts, rows.shape().with(-1, 1)) + within), -1,
                       axis);
}

Tensor sliceBySizes(const OperationCall& call) {
  Tensor x = call.tensor("inputs");
  const Shape starts = call.sizes("start_indices");
  const Shape sizes = call.sizes("shape");
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim stop = sizes[axis] == -1 ? x.shape()[axis] : starts[axis] + sizes[axis];
    if (starts[axis].valueOr(0) < 0 || (x.shape()[axis] - stop).valueOr(0) < 0) {
      fail<ShapeError>("a block of {} from {} does not fit in {}", sizes, starts, call.tensor("inputs").shape());
    }
    const bool isKnown = starts[axis].isKnown() && stop.isKnown() && x.shape()[axis].isKnown();
    x = isKnown ? ops::sliceAxis(x, axis, {starts[axis].value(), stop.value()})
                : TensorAccess::abstract({x.shape().with(axis, sizes[axis] == -1 ? None : sizes[axis]), x.dtype()});
  }
  return x;
}

}  // namespace lamina::detail
