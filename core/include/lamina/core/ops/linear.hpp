// Matrix products and convolutions. A convolution's input has a batch axis, one to three spatial axes, and channels.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct ConvOpOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
  Margins explicitPadding = 0;  ///< For Padding::Explicit only
};

struct ConvTransposeOpOptions {
  Sizes strides = 1;
  Padding padding = Padding::Valid;
  Sizes outputPadding{};  ///< Empty is Keras' None, which is not the same as 0
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Sizes dilationRate = 1;
};

namespace ops {

/// The product over the last two axes. Any axes before them broadcast. A vector is one row on the left, and one
/// column on the right.
Tensor matmul(const Tensor& left, const Tensor& right);

/// NumPy's sum of products, such as "bij,jk->bik", in float32. It needs the "->", and no letter twice in one term.
Tensor einsum(std::string_view equation, const Tensors& operands);

/// Cross-correlation with a kernel of shape (sizes..., channels / groups, filters), which implies the groups.
Tensor conv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options = {});

/// Filters each channel on its own, with a kernel of shape (sizes..., channels, multiplier).
Tensor depthwiseConv(const Tensor& x, const Tensor& kernel, const ConvOpOptions& options = {});

/// The transpose of `conv`, with a kernel of shape (sizes..., filters, channels).
Tensor convTranspose(const Tensor& x, const Tensor& kernel, const ConvTransposeOpOptions& options = {});

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
