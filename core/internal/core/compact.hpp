// A tensor of small whole numbers can be held as bytes, and one that came as bfloat16 can stay so. It has its dtype all
// the same, and whoever asks for its elements gets them, so only the kernels that read large weights need to know.
#pragma once

#include <lamina/core/tensor.hpp>

#include <bit>
#include <cstdint>

namespace lamina::detail {

/// The upper half of a float's bits.
struct BFloat16Bits {
  std::uint16_t bits;

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// The same int32 or float32 tensor, as bytes if its elements are all int8 numbers.
Tensor compacted(const Tensor& tensor);

/// A float32 tensor that takes over an array of BFloat16Bits.
Tensor adoptHalves(const Shape& shape, std::shared_ptr<const void> halves);

/// Null unless it is held so.
const std::int8_t* compactElements(const Tensor& tensor);
const BFloat16Bits* halfElements(const Tensor& tensor);

/// A tensor of bytes as int32 or float32, with the same bytes.
Tensor compactAs(const Tensor& compact, DType dtype);

/// For reading once: a compact tensor keeps the elements that it is asked for, but those of this copy go with it.
Tensor expanded(const Tensor& tensor);

}  // namespace lamina::detail
