// The only file that nvcc compiles.
#include "backends/cuda/nvidia/launch.hpp"

#include <algorithm>

namespace lamina::detail::cuda {
namespace {

constexpr int blockThreads = 256;
constexpr std::int64_t mostBlocks = 1 << 20;

// As grid constants, the arrays in these can be indexed without a copy for each thread.
template <class Kind>
__global__ void __launch_bounds__(blockThreads)
    runKernel(const __grid_constant__ Kind kernel, std::int64_t threads, const __grid_constant__ Memory memory) {
  if (memory.hasFailed()) return;
  const std::int64_t stride = std::int64_t{gridDim.x} * blockThreads;
  for (std::int64_t thread = std::int64_t{blockIdx.x} * blockThreads + threadIdx.x; thread < threads;
       thread += stride) {
    kernel(thread, memory);
  }
}

}  // namespace

cudaError_t launchKernel(const Kernel& kernel, std::int64_t threads, const Memory& memory, cudaStream_t stream) {
  cudaLaunchConfig_t grid{};
  grid.gridDim = static_cast<unsigned>(std::min((threads - 1) / blockThreads + 1, mostBlocks));
  grid.blockDim = blockThreads;
  grid.stream = stream;
  return std::visit(
      [&]<class Kind>(const Kind& kind) {
        static_assert(std::is_trivially_copyable_v<Kind> && sizeof(Kind) + sizeof memory + sizeof threads <= 4096);
        return cudaLaunchKernelEx(&grid, runKernel<Kind>, kind, threads, memory);
      },
      kernel);
}

}  // namespace lamina::detail::cuda
