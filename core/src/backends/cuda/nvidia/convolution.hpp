#pragma once

#include "backends/cuda/driver.hpp"
#include "backends/cuda/nvidia/status.hpp"

namespace lamina::detail::cuda {

/// A convolution as cuDNN describes it, which needs no GPU.
struct ConvolutionDescriptors {
  /// Its sizes and strides are ints, and a tensor may have fewer than 2^31 elements.
  static bool canDescribe(const kernels::Convolution& convolution);

  explicit ConvolutionDescriptors(const kernels::Convolution& convolution);

  static constexpr std::string_view doing = "describing a convolution";
  Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> input{doing, cudnnCreateTensorDescriptor};
  Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor> output{doing, cudnnCreateTensorDescriptor};
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> weights{doing, cudnnCreateFilterDescriptor};
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> window{doing,
                                                                                cudnnCreateConvolutionDescriptor};
};

/// See `Driver::routineFor`.
std::unique_ptr<Routine> cudnnRoutine(const kernels::Convolution& convolution, cudnnHandle_t cudnn);

}  // namespace lamina::detail::cuda
