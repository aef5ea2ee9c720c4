// The gradients of a 2D convolution, with the options of TensorFlow's Conv2DBackpropInputV2.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The lists follow the data format's order of axes, and must leave the batch and the channels alone.
struct Conv2dBackpropInputOptions {
  std::vector<int> strides{1, 1, 1, 1};
  Padding padding = Padding::Valid;     ///< Valid, Same or Explicit
  std::vector<int> explicitPaddings{};  ///< A before and an after for each of the four axes
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::vector<int> dilations{1, 1, 1, 1};
  bool useCudnnOnGpu = true;  ///< Otherwise lamina's own kernel runs there, which is slower
};

using Conv2dBackpropFilterOptions = Conv2dBackpropInputOptions;

namespace ops {

/// The gradient of a convolution's input, given that of its output. The filter is (height, width, in, out).
Tensor conv2dBackpropInput(const Shape& inputShape, const Tensor& filter, const Tensor& outputGradient,
                           const Conv2dBackpropInputOptions& options = {});

/// The gradient of a convolution's filter, given that of its output.
Tensor conv2dBackpropFilter(const Tensor& input, const Shape& filterShape, const Tensor& outputGradient,
                            const Conv2dBackpropFilterOptions& options = {});

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
