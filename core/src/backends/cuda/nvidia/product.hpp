#pragma once

#include "backends/cuda/driver.hpp"
#include "backends/cuda/nvidia/status.hpp"

namespace lamina::detail::cuda {

/// A product as cuBLASLt describes it, which needs no GPU.
struct ProductDescriptors {
  using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  /// Its kernels count in ints.
  static bool canDescribe(const kernels::Product& product);

  explicit ProductDescriptors(const kernels::Product& product);

  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
  Layout left;
  Layout right;
  Layout result;
  Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> limits;
};

/// See `Driver::routineFor`. The handle must outlast it.
std::unique_ptr<Routine> cublasRoutine(const kernels::Product& product, cublasLtHandle_t cublas);

}  // namespace lamina::detail::cuda
