#include "preprocessing/framing.hpp"

#include <algorithm>

namespace lamina::detail {

Tensor cropAt(const Tensor& images, std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width) {
  return ops::slice(images, {{}, {top, top + height}, {left, left + width}});
}

Frame aspectFrame(const Shape& images, int height, int width) {
  const std::int64_t rows =
      std::max<std::int64_t>(std::min((images[2] * height / width).value(), images[1].value()), 1);
  const std::int64_t columns =
      std::max<std::int64_t>(std::min((images[1] * width / height).value(), images[2].value()), 1);
  return {(images[1].value() - rows) / 2, (images[2].value() - columns) / 2, rows, columns};
}

Tensor cropToAspect(const Tensor& images, int height, int width) {
  if (!hasKnownSize(images)) return images;
  const Frame frame = aspectFrame(images.shape(), height, width);
  return cropAt(images, frame.top, frame.left, frame.height, frame.width);
}

}  // namespace lamina::detail
