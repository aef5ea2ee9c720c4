#include "backends/cuda/nvidia/convolution.hpp"

#include "backends/cuda/nvidia/stream.hpp"

#include <algorithm>

namespace lamina::detail::cuda {
namespace {

using Gives = kernels::Convolution::Gives;

/// Only the algorithms that are plain sums of products, the better first. The others round more, and spread a NaN.
std::array<int, 2> algorithmsFor(Gives gives) {
  switch (gives) {
    case Gives::Output:
      return {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM};
    case Gives::Input: return {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0};
    case Gives::Weights: break;
  }
  return {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0};
}

class CudnnConvolution final : public Routine {
 public:
  explicit CudnnConvolution(const kernels::Convolution& convolution)
      : gives_(convolution.gives), descriptors_(convolution) {}

  /// Says whether there is one.
  bool chooseAlgorithm(cudnnHandle_t cudnn) {
    constexpr std::size_t mostBytes = std::size_t{2} << 30U;
    return std::ranges::any_of(algorithmsFor(gives_), [&](int algorithm) {
      algorithm_ = algorithm;
      return isSupported(findWorkspace(cudnn), "planning a convolution") && workspaceBytes_ <= mostBytes;
    });
  }

  std::int64_t workspaceBytes() const override { return static_cast<std::int64_t>(workspaceBytes_); }

  bool enqueue(Stream& stream, const Memory& memory, std::byte* workspace) const override {
    const OnFirstGpu chosen;
    return isSupported(run(static_cast<NvidiaStream&>(stream).cudnn(), memory, workspace), "launching a convolution");
  }

 private:
  cudnnStatus_t findWorkspace(cudnnHandle_t cudnn) {
    const auto& [input, output, weights, window] = descriptors_;
    switch (gives_) {
      case Gives::Output:
        return cudnnGetConvolutionForwardWorkspaceSize(cudnn, input, weights, window, output,
                                                       static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_),
                                                       &workspaceBytes_);
      case Gives::Input:
        return cudnnGetConvolutionBackwardDataWorkspaceSize(cudnn, weights, output, window, input,
                                                            static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_),
                                                            &workspaceBytes_);
      case Gives::Weights: break;
    }
    return cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnn, input, output, window, weights,
                                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_),
                                                          &workspaceBytes_);
  }

  cudnnStatus_t run(cudnnHandle_t cudnn, const Memory& memory, std::byte* workspace) const {
    static constexpr float one = 1;
    static constexpr float zero = 0;  // of what the result's memory held
    const auto& [input, output, weights, window] = descriptors_;
    const float* const first = memory.operand(0);
    const float* const second = memory.operand(1);
    switch (gives_) {
      case Gives::Output:
        return cudnnConvolutionForward(cudnn, &one, input, first, weights, second, window,
                                       static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace, workspaceBytes_,
                                       &zero, output, memory.result());
      case Gives::Input:
        return cudnnConvolutionBackwardData(cudnn, &one, weights, second, output, first, window,
                                            static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), workspace,
                                            workspaceBytes_, &zero, input, memory.result());
      case Gives::Weights: break;
    }
    return cudnnConvolutionBackwardFilter(cudnn, &one, input, first, output, second, window,
                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), workspace,
                                          workspaceBytes_, &zero, weights, memory.result());
  }

  Gives gives_;
  ConvolutionDescriptors descriptors_;
  int algorithm_ = 0;
  std::size_t workspaceBytes_ = 0;
};

}  // namespace

bool ConvolutionDescriptors::canDescribe(const kernels::Convolution& convolution) {
  const kernels::Windows& windows = convolution.windows;
  return std::in_range<int>(
      std::max({windows.inputPixels() * convolution.channels, windows.outputPixels() * convolution.filters,
                convolution.filters * windows.taps() * (convolution.channels / convolution.groups)}));
}

ConvolutionDescriptors::ConvolutionDescriptors(const kernels::Convolution& convolution) {
  using Axis = kernels::Windows::Axis;
  const auto& [samples, all] = convolution.windows;
  // It takes two or three spatial axes, and has more kernels for two.
  const bool isFlat = all[0].input == 1 && all[0].output == 1 && all[0].size == 1 && all[0].padding == 0;
  const std::span<const Axis> axes = std::span(all).subspan(isFlat ? 1 : 0);
  const int rank = static_cast<int>(axes.size());
  const auto list = [&](std::initializer_list<std::int64_t> leading, auto Axis::* field) {
    std::vector<int> sizes;
    for (const std::int64_t size : leading) sizes.push_back(static_cast<int>(size));
    for (const Axis& axis : axes) sizes.push_back(static_cast<int>(axis.*field));
    return sizes;
  };

  // Whatever the format, the sizes are listed with the channels second.
  const std::vector inputs = list({samples, convolution.channels}, &Axis::input);
  const std::vector outputs = list({samples, convolution.filters}, &Axis::output);
  const std::vector taps = list({convolution.filters, convolution.channels / convolution.groups}, &Axis::size);
  check(cudnnSetTensorNdDescriptorEx(input, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, rank + 2, inputs.data()), doing);
  check(cudnnSetTensorNdDescriptorEx(output, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, rank + 2, outputs.data()), doing);
  check(cudnnSetFilterNdDescriptor(weights, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, rank + 2, taps.data()), doing);
  check(cudnnSetConvolutionNdDescriptor(window, rank, list({}, &Axis::padding).data(), list({}, &Axis::stride).data(),
                                        list({}, &Axis::dilation).data(), CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
        doing);
  check(cudnnSetConvolutionGroupCount(window, static_cast<int>(convolution.groups)), doing);
  // Its default would round floats to TF32.
  check(cudnnSetConvolutionMathType(window, convolution.mayRound ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH), doing);
}

std::unique_ptr<Routine> cudnnRoutine(const kernels::Convolution& convolution, cudnnHandle_t cudnn) {
  if (!ConvolutionDescriptors::canDescribe(convolution)) return nullptr;
  auto routine = std::make_unique<CudnnConvolution>(convolution);
  return routine->chooseAlgorithm(cudnn) ? std::move(routine) : nullptr;
}

}  // namespace lamina::detail::cuda
