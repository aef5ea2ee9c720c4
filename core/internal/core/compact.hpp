// A tensor of small whole numbers can be held as bytes. It has its dtype all the same, and whoever asks for its
// elements gets them, so only the kernels that read large weights need to know.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>

namespace lamina::detail {

/// The same int32 or float32 tensor, as bytes if its elements are all int8 numbers.
Tensor compacted(const Tensor& tensor);

/// Null unless it is held so.
const std::int8_t* compactElements(const Tensor& tensor);

/// A compact tensor as int32 or float32, with the same bytes.
Tensor compactAs(const Tensor& compact, DType dtype);

/// For reading once: a compact tensor keeps the elements that it is asked for, but those of this copy go with it.
Tensor expanded(const Tensor& tensor);

}  // namespace lamina::detail
