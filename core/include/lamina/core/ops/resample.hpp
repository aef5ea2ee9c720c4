// Pooling and resizing of inputs with a batch axis, one to three spatial axes, and channels.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/core/tensor.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct PoolOpOptions {
  Sizes strides{};  ///< Empty means the pool size
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
};

struct ResizeOpOptions {
  Interpolation interpolation = Interpolation::Bilinear;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  bool halfPixelCenters = true;  ///< False samples at index / scale, as TensorFlow 1 did
  bool antialias = false;        ///< Widens the filter when it shrinks, so that every pixel counts
};

struct ExtractPatchesOptions {
  Sizes strides{};  ///< Empty means the patch size
  Sizes dilationRate = 1;
  Padding padding = Padding::Valid;
  DataFormat dataFormat = DataFormat::ChannelsLast;
};

namespace ops {

Tensor maxPool(const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options = {});
/// Padding does not count towards the average.
Tensor averagePool(const Tensor& x, const Sizes& poolSize, const PoolOpOptions& options = {});

/// Pools with whatever windows give the spatial sizes `outputSize`.
Tensor adaptiveMaxPool(const Tensor& x, const Sizes& outputSize, DataFormat dataFormat = DataFormat::ChannelsLast);
Tensor adaptiveAveragePool(const Tensor& x, const Sizes& outputSize, DataFormat dataFormat = DataFormat::ChannelsLast);

/// Gives each window's elements as the channels of one position: pixel after pixel, each with all its channels.
Tensor extractPatches(const Tensor& x, const Sizes& size, const ExtractPatchesOptions& options = {});
/// Interpolates to other spatial `sizes`, as TensorFlow does.
Tensor resize(const Tensor& x, const Shape& sizes, const ResizeOpOptions& options = {});

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
