#include "cpu/strided_loop.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

Strides contiguousStrides(const Shape& shape) {
  Strides strides{};
  for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = shape.slice(axis + 1).elementCount();
  return strides;
}

Strides broadcastStrides(const Shape& shape, int rank) {
  const Strides own = contiguousStrides(shape);
  Strides strides{};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[rank - shape.rank() + axis] = shape[axis] == 1 ? 0 : own[axis];
  }
  return strides;
}

StridedLoop::StridedLoop(const Shape& shape, const std::vector<Strides>& arrays) {
  for (int index = shape.rank() - 1; index >= 0; --index) {
    Axis axis{shape[index].value()};
    if (axis.size == 1) continue;
    bool continuesInner = !axes_.empty();
    for (std::size_t array = 0; array < arrays.size(); ++array) {
      axis.step.at(array) = arrays[array][index];
      continuesInner = continuesInner && axis.step[array] == axes_.back().step[array] * axes_.back().size;
    }
    if (continuesInner) {
      axes_.back().size *= axis.size;
    } else {
      axes_.push_back(axis);
    }
  }
  axes_.resize(std::max<std::size_t>(axes_.size(), 2));

  // Where a row is scattered in memory, short rows let the next row find the same cache lines.
  constexpr std::int64_t tileElements = 8192;
  constexpr std::int64_t scatteredRow = 64;
  const bool scattered = std::ranges::any_of(axes_[0].step, [](std::int64_t step) { return std::abs(step) > 1; });
  axes_[0].tileSize = std::clamp<std::int64_t>(axes_[0].size, 1, scattered ? scatteredRow : tileElements);
  axes_[1].tileSize = std::clamp<std::int64_t>(axes_[1].size, 1, tileElements / axes_[0].tileSize);
  tileCost_ = axes_[0].tileSize * axes_[1].tileSize / 4 + 1;
  for (const Axis& axis : axes_) tileCount_ *= divideRoundingUp(axis.size, axis.tileSize);
}

StridedLoop StridedLoop::elementwise(const Signature& signature) {
  const Shape& shape = signature.result.shape;
  std::vector<Strides> arrays{contiguousStrides(shape)};
  for (const TensorType& operand : signature.operands) arrays.push_back(broadcastStrides(operand.shape, shape.rank()));
  return {shape, arrays};
}

StridedLoop::Tile StridedLoop::tile(std::int64_t index) const {
  Tile tile{0, 0, {}, axes_[1].step, axes_[0].step};
  for (std::size_t depth = 0; depth < axes_.size(); ++depth) {
    const Axis& axis = axes_[depth];
    const std::int64_t tiles = divideRoundingUp(axis.size, axis.tileSize);
    const std::int64_t first = index % tiles * axis.tileSize;
    index /= tiles;
    for (std::size_t array = 0; array < maxArrays; ++array) tile.start[array] += first * axis.step[array];
    if (depth < 2) (depth == 0 ? tile.columns : tile.rows) = std::min(axis.tileSize, axis.size - first);
  }
  return tile;
}

}  // namespace lamina::detail::cpu
