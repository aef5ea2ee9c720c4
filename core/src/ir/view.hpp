// Transposing, broadcasting and slicing only choose elements, so a kernel can read their results where they lie.
#pragma once

#include <lamina/core/shape.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace lamina::detail {

/// The distance, in elements, between neighbours along each axis.
using Strides = std::array<std::int64_t, Shape::maxRank>;

Strides contiguousStrides(const Shape& shape);

/// Elements of a contiguous tensor, seen as a tensor of `shape`.
struct View {
  Shape shape;
  Strides strides{};
  std::int64_t start = 0;

  static View whole(const Shape& shape) { return {shape, contiguousStrides(shape)}; }

  View broadcastTo(const Shape& larger) const;
  /// Whether the elements lie one after another, in their order.
  bool isContiguous() const;

  friend bool operator==(const View&, const View&) = default;
};

/// An axis along which several views are walked together.
struct JointAxis {
  std::int64_t size = 1;
  std::vector<std::int64_t> strides{};  ///< One for each view
};

/// The fewest axes that walk views of one shape, from the innermost on. None of them has a size of 1.
std::vector<JointAxis> jointAxes(const std::vector<View>& views);

namespace op {
struct Transpose;
struct Broadcast;
struct Slice;
}  // namespace op

// Each op's result, as a view of its operand.
View viewOf(const op::Transpose& op, const Shape& operand);
View viewOf(const op::Broadcast& op, const Shape& operand);
View viewOf(const op::Slice& op, const Shape& operand);

}  // namespace lamina::detail
