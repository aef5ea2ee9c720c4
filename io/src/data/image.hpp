#pragma once

#include <lamina/io/image.hpp>

#include <string_view>

namespace lamina::detail {

/// Whether a file that starts so is a PNG or a JPEG.
inline bool startsImage(std::string_view bytes) {
  return bytes.starts_with("\x89PNG\r\n\x1a\n") || bytes.starts_with("\xFF\xD8\xFF");
}

/// From a `scale` back to 0 to 255, for channels that are last.
Tensor toPixels(const Tensor& image, PixelScale scale);

}  // namespace lamina::detail
