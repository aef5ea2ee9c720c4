#include "backends/cuda/gpu.hpp"
#include "backends/cuda/nvidia/convolution.hpp"
#include "backends/cuda/nvidia/product.hpp"
#include "backends/cuda/nvidia/stream.hpp"

#include <limits>

namespace lamina::detail {
namespace cuda {
namespace {

class NvidiaDriver final : public Driver {
 public:
  /// On the thread's own GPU.
  NvidiaDriver() {
    std::uint64_t kept = std::numeric_limits<std::uint64_t>::max();  // or each free would go back to the system
    check(cudaMemPoolSetAttribute(arena_, cudaMemPoolAttrReleaseThreshold, &kept), "making its arena");
    totalBytes_ = measure().second;
  }

  std::shared_ptr<void> allocate(std::int64_t bytes) override {
    if (bytes > totalBytes_) return nullptr;  // before the arena takes all that there is
    const OnFirstGpu chosen;
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, arena_, allocations_);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocating");
    std::shared_ptr<void> block(memory, [this](void* used) { cudaFreeAsync(used, allocations_); });
    check(cudaStreamSynchronize(allocations_), "allocating");  // after which any stream may use it
    return block;
  }

  std::int64_t freeBytes() override {
    const OnFirstGpu chosen;
    check(cudaMemPoolTrimTo(arena_, 0), "freeing memory");
    return measure().first;
  }

  std::unique_ptr<Stream> makeStream() override {
    const OnFirstGpu chosen;
    return std::make_unique<NvidiaStream>();
  }

  std::unique_ptr<Routine> routineFor(const kernels::Convolution& convolution) override {
    const OnFirstGpu chosen;
    const std::scoped_lock lock(planning_);
    return cudnnRoutine(convolution, cudnn_);
  }

  std::unique_ptr<Routine> routineFor(const kernels::Product& product) override {
    const OnFirstGpu chosen;
    return cublasRoutine(product, cublas_);
  }

 private:
  /// The bytes that are free, and all of them.
  static std::pair<std::int64_t, std::int64_t> measure() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measuring its memory");
    return {free, total};
  }

  static cudaError_t makeArena(cudaMemPool_t* arena) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = 0;
    return cudaMemPoolCreate(arena, &properties);
  }

  Owned<cudaMemPool_t, cudaMemPoolDestroy> arena_{"making its arena", makeArena};
  OwnedStream allocations_{"making a stream", cudaStreamCreateWithFlags, unsigned{cudaStreamNonBlocking}};
  Owned<cublasLtHandle_t, cublasLtDestroy> cublas_{"starting", cublasLtCreate};
  CudnnHandle cudnn_{"starting", cudnnCreate};  // which, unlike that, is for one thread at a time
  std::mutex planning_;
  std::int64_t totalBytes_ = 0;
};

Device* openGpu() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0) {
    fail<ValueError>("the device cuda needs a GPU, and CUDA finds none: {}", cudaGetErrorString(status));
  }
  const OnFirstGpu chosen;
  return new Gpu(*new NvidiaDriver);
}

}  // namespace
}  // namespace cuda

Device& nvidiaGpu() {
  static Device* const gpu = cuda::openGpu();  // never destroyed, since tensors may outlast any static
  return *gpu;
}

}  // namespace lamina::detail
