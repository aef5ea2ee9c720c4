// Conversions of images whose three channels are last.
#pragma once

#include <lamina/core/tensor.hpp>

namespace lamina::detail {

/// One channel.
Tensor rgbToGrayscale(const Tensor& images);
/// The hue is from 0 to 1.
Tensor rgbToHsv(const Tensor& images);
Tensor hsvToRgb(const Tensor& images);

}  // namespace lamina::detail
