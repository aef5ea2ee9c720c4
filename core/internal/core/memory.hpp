#pragma once

#include <lamina/core/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace lamina::detail {

/// A cache line, and the widest vector.
inline constexpr std::int64_t bufferAlignment = 64;

/// Rounded up, so that what follows is aligned too.
std::int64_t alignedSize(std::int64_t bytes);

/// How a string stands in a kernel's buffers. The text itself stays with the tensor or the vocabulary that has it.
using StringCell = const std::string*;

/// In a kernel's buffers.
std::int64_t elementSize(DType dtype);
std::int64_t byteCount(const TensorType& type);

/// Throws ValueError, naming the `purpose`, if `bytes` is over the memory budget.
void checkMemoryBudget(std::int64_t bytes, std::string_view purpose);

/// Aligned and uninitialised memory, within the budget.
std::shared_ptr<void> allocate(std::int64_t bytes, std::string_view purpose);

}  // namespace lamina::detail
