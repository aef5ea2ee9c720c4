#pragma once

#include "backends/cuda/driver.hpp"
#include "backends/cuda/nvidia/status.hpp"

namespace lamina::detail::cuda {

/// lamina uses the first GPU that CUDA shows. While this lasts, that is the thread's own.
class OnFirstGpu {
 public:
  OnFirstGpu() {
    check(cudaGetDevice(&callers_), "finding the GPU");
    if (callers_ != 0) check(cudaSetDevice(0), "choosing the GPU");
  }
  OnFirstGpu(const OnFirstGpu&) = delete;
  OnFirstGpu& operator=(const OnFirstGpu&) = delete;
  ~OnFirstGpu() {
    if (callers_ != 0) cudaSetDevice(callers_);
  }

 private:
  int callers_ = 0;
};

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
using CudnnHandle = Owned<cudnnHandle_t, cudnnDestroy>;

class NvidiaStream final : public Stream {
 public:
  /// On the thread's own GPU.
  NvidiaStream();

  cudaStream_t handle() const { return stream_; }
  /// Its work goes to this stream.
  cudnnHandle_t cudnn() const { return cudnn_; }

  std::byte* staging() override { return static_cast<std::byte*>(static_cast<void*>(staging_)); }
  void upload(const std::byte* staged, std::byte* target, std::int64_t bytes) override;
  void download(const std::byte* source, std::byte* staged, std::int64_t bytes) override;
  void launch(const Kernel& kernel, std::int64_t threads, const Memory& memory) override;
  std::unique_ptr<Recording> record(const std::function<void()>& enqueue) override;
  void replay(const Recording& recording) override;
  void finish() override;

 private:
  OwnedStream stream_;
  Owned<void*, cudaFreeHost> staging_;
  CudnnHandle cudnn_;
};

}  // namespace lamina::detail::cuda
