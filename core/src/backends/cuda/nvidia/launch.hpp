#pragma once

#include "backends/cuda/driver.hpp"

#include <cuda_runtime_api.h>

namespace lamina::detail::cuda {

/// See `Stream::launch`.
cudaError_t launchKernel(const Kernel& kernel, std::int64_t threads, const Memory& memory, cudaStream_t stream);

}  // namespace lamina::detail::cuda
