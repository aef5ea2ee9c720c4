// The checks that many layers make of their options and their inputs.
#pragma once

#include <lamina/core/shape.hpp>

#include "core/fail.hpp"

#include <string_view>

namespace lamina::detail {

inline int checkPositive(int value, std::string_view option) {
  if (value < 1) fail<ValueError>("{} must be at least 1, but got {}", option, value);
  return value;
}

inline float checkFraction(float value, std::string_view option) {
  if (!(value >= 0 && value <= 1)) fail<ValueError>("{} must be from 0 to 1, but got {}", option, value);
  return value;
}

inline void checkInputCount(const Shapes& inputs, std::size_t count) {
  if (inputs.size() != count) fail<ShapeError>("expected {}, but got {}", countOf(count, "input"), inputs.size());
}

inline void checkRank(const Shape& input, int rank) {
  if (input.rank() != rank) fail<ShapeError>("expected an input of rank {}, but got the shape {}", rank, input);
}

inline void checkMinimumRank(const Shape& input, int rank) {
  if (input.rank() < rank) fail<ShapeError>("expected an input of rank {} or more, but got the shape {}", rank, input);
}

/// For an axis whose size the weights were built for.
inline void checkSize(const Shape& input, int axis, Dim size) {
  if (!input[axis].isCompatibleWith(size)) {
    fail<ShapeError>("expected a size of {} on axis {}, but got the shape {}", size, axis, input);
  }
}

/// For weights whose shape follows from the input's, and might otherwise broadcast to an input that does not fit.
inline void checkBuiltFor(const Shape& input, const Shape& needed, const Shape& actual) {
  if (!needed.isCompatibleWith(actual)) {
    fail<ShapeError>("the input {} needs weights of shape {}, but they were built as {}", input, needed, actual);
  }
}

}  // namespace lamina::detail
