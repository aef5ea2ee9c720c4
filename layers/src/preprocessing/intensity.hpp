#pragma once

#include <lamina/layers/images.hpp>

namespace lamina::detail {

inline constexpr ValueRange byteRange{0, 255};

Tensor convertRange(const Tensor& x, ValueRange from, ValueRange to);
/// Stretches each channel of each image over the whole range, unless it is flat.
Tensor stretchContrast(const Tensor& images, ValueRange range);

}  // namespace lamina::detail
