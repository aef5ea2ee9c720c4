// The statuses and the objects of NVIDIA's three libraries.
#pragma once

#include "core/fail.hpp"

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <memory>

namespace lamina::detail::cuda {

// These throw Error, which says what lamina was `doing`.

inline void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the caller's own use of CUDA would meet it again
  fail<Error>("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

inline void check(cudnnStatus_t status, std::string_view doing) {
  if (status != CUDNN_STATUS_SUCCESS) fail<Error>("cuDNN failed while {}: {}", doing, cudnnGetErrorString(status));
}

inline void check(cublasStatus_t status, std::string_view doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<Error>("cuBLAS failed while {}: {}", doing, cublasLtGetStatusString(status));
}

// The same, but false if the library only has no way to do it.

inline bool isSupported(cudnnStatus_t status, std::string_view doing) {
  return CUDNN_STATUS_CATEGORY(status) != CUDNN_STATUS_NOT_SUPPORTED && (check(status, doing), true);
}

inline bool isSupported(cublasStatus_t status, std::string_view doing) {
  return status != CUBLAS_STATUS_NOT_SUPPORTED && (check(status, doing), true);
}

/// An object that a library makes from some arguments, and that `Destroy` ends.
template <class Handle, auto Destroy>
class Owned {
 public:
  template <class Create, class... Arguments>
  Owned(std::string_view doing, Create create, Arguments... arguments) {
    check(create(&handle_, arguments...), doing);
  }
  explicit Owned(Handle handle) : handle_(handle) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  // This fails only once the GPU has, which every later call reports, or as the process ends.
  ~Owned() { Destroy(handle_); }

  operator Handle() const { return handle_; }

 private:
  Handle handle_{};
};

}  // namespace lamina::detail::cuda
