// Arrays as files store them: little-endian, in row-major order, and of a type that has NumPy's name.
#pragma once

#include <lamina/core/tensor.hpp>

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace lamina::detail {

/// An array in a file, not yet read.
struct StoredArray {
  std::string path;
  std::function<Shape()> shape;
  std::function<Tensor(DType)> read;  ///< Converts it
};

/// From the start of the `bytes`, which must be long enough.
template <class Number>
Number fromBytes(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

/// Throws FormatError for a type such as "complex64", or for a size that is negative or None.
std::int64_t storedSize(std::string_view type, const Shape& shape);

/// In lamina's nearest type. `fill` is given room for that many bytes.
Tensor readElements(std::string_view type, const Shape& shape, const std::function<void(std::span<char>)>& fill);
/// Throws FormatError unless there are that many.
Tensor readElements(std::string_view type, const Shape& shape, std::string_view bytes);

}  // namespace lamina::detail
