#include "backends/cuda/nvidia/stream.hpp"

#include "backends/cuda/nvidia/launch.hpp"

namespace lamina::detail::cuda {
namespace {

struct CudaGraph final : Recording {
  explicit CudaGraph(cudaGraph_t graph) : executable("preparing a graph", cudaGraphInstantiateWithFlags, graph, 0ULL) {}

  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
};

}  // namespace

NvidiaStream::NvidiaStream()
    : stream_("making a stream", cudaStreamCreateWithFlags, unsigned{cudaStreamNonBlocking}),
      staging_("pinning memory", cudaMallocHost, std::size_t{stagingBytes}),
      cudnn_("starting", cudnnCreate) {
  check(cudnnSetStream(cudnn_, stream_), "starting");
}

void NvidiaStream::upload(const std::byte* staged, std::byte* target, std::int64_t bytes) {
  const OnFirstGpu chosen;
  check(cudaMemcpyAsync(target, staged, bytes, cudaMemcpyHostToDevice, stream_), "copying to the GPU");
}

void NvidiaStream::download(const std::byte* source, std::byte* staged, std::int64_t bytes) {
  const OnFirstGpu chosen;
  check(cudaMemcpyAsync(staged, source, bytes, cudaMemcpyDeviceToHost, stream_), "copying from the GPU");
}

void NvidiaStream::launch(const Kernel& kernel, std::int64_t threads, const Memory& memory) {
  const OnFirstGpu chosen;
  check(launchKernel(kernel, threads, memory, stream_), "launching a kernel");
}

std::unique_ptr<Recording> NvidiaStream::record(const std::function<void()>& enqueue) {
  const OnFirstGpu chosen;
  // In this mode, other threads may go on allocating.
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed), "recording a graph");
  cudaGraph_t recorded = nullptr;
  try {
    enqueue();
  } catch (...) {
    if (cudaStreamEndCapture(stream_, &recorded) == cudaSuccess) cudaGraphDestroy(recorded);
    throw;
  }
  check(cudaStreamEndCapture(stream_, &recorded), "recording a graph");
  return std::make_unique<CudaGraph>(Owned<cudaGraph_t, cudaGraphDestroy>(recorded));
}

void NvidiaStream::replay(const Recording& recording) {
  const OnFirstGpu chosen;
  check(cudaGraphLaunch(static_cast<const CudaGraph&>(recording).executable, stream_), "launching a graph");
}

void NvidiaStream::finish() { check(cudaStreamSynchronize(stream_), "running"); }

}  // namespace lamina::detail::cuda
