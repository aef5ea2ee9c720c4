// Copies between the host's ordinary memory and the GPU. They come after the stream's earlier work, and finish it.
#pragma once

#include "backends/cuda/driver.hpp"

namespace lamina::detail::cuda {

void copyToGpu(Stream& stream, const void* source, std::byte* target, std::int64_t bytes);
void copyToHost(Stream& stream, const std::byte* source, void* target, std::int64_t bytes);

/// Finishes the stream, and throws ValueError if there is a `fault` and a kernel has noted something in it.
void finishAndCheck(Stream& stream, const Fault* fault);

}  // namespace lamina::detail::cuda
