// Convolutions. Each takes (batch, spatial..., channels), or (batch, channels, spatial...) if channels are first.
#pragma once

#include <lamina/layers/built_in.hpp>
#include <lamina/layers/convolution_options.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

namespace detail {

template <class Options>
struct ConvolutionSettings {
  int rank;
  int filters;
  Sizes kernelSize;
  Options options;
};

/// One kind of convolution, for any rank. The kinds are told apart by their options.
template <class Options>
class Convolution : public UnaryLayer {
 public:
  std::string className() const override;

 protected:
  Convolution(int rank, int filters, Sizes kernelSize, const Options& options);

 private:
  void describe(Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  const ActivationFunction* activation() const override { return &settings_.options.activation; }

  ConvolutionSettings<Options> settings_;
};

extern template class Convolution<ConvOptions>;
extern template class Convolution<ConvTransposeOptions>;
extern template class Convolution<DepthwiseConvOptions>;
extern template class Convolution<SeparableConvOptions>;
extern template class Convolution<LocallyConnectedOptions>;

}  // namespace detail

/// A convolution that gives `filters` channels, over `Rank` spatial axes.
template <int Rank, class Options>
class ConvND final : public LayerOf<ConvND<Rank, Options>, detail::Convolution<Options>> {
 public:
  ConvND(int filters, Sizes kernelSize, const Options& options = {})
      : ConvND::LayerOf(Rank, filters, std::move(kernelSize), options) {}
};

/// The ordinary convolution: strided, dilated, grouped or, in one dimension, causal.
using Conv1D = ConvND<1, ConvOptions>;
using Conv2D = ConvND<2, ConvOptions>;
using Conv3D = ConvND<3, ConvOptions>;

/// Its transpose, in which strides make the output larger.
using Conv1DTranspose = ConvND<1, ConvTransposeOptions>;
using Conv2DTranspose = ConvND<2, ConvTransposeOptions>;
using Conv3DTranspose = ConvND<3, ConvTransposeOptions>;

/// A depthwise convolution, and then one of size 1 that mixes the channels.
using SeparableConv1D = ConvND<1, SeparableConvOptions>;
using SeparableConv2D = ConvND<2, SeparableConvOptions>;

/// A convolution with other weights at each position. From Keras 2.
using LocallyConnected1D = ConvND<1, LocallyConnectedOptions>;
using LocallyConnected2D = ConvND<2, LocallyConnectedOptions>;

/// Filters each channel on its own, and gives `depthMultiplier` channels for each.
template <int Rank>
class DepthwiseConvND final : public LayerOf<DepthwiseConvND<Rank>, detail::Convolution<DepthwiseConvOptions>> {
 public:
  explicit DepthwiseConvND(Sizes kernelSize, const DepthwiseConvOptions& options = {})
      : DepthwiseConvND::LayerOf(Rank, 1, std::move(kernelSize), options) {}
};

using DepthwiseConv1D = DepthwiseConvND<1>;
using DepthwiseConv2D = DepthwiseConvND<2>;

}  // namespace lamina
LAMINA_END_PUBLIC
