#pragma once

#include <lamina/io/image.hpp>

namespace lamina::detail {

/// From a `scale` back to 0 to 255, for channels that are last.
Tensor toPixels(const Tensor& image, PixelScale scale);

}  // namespace lamina::detail
