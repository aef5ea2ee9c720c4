// Choosing the part of a batch of channels-last images to keep.
#pragma once

#include <lamina/core/ops.hpp>

namespace lamina::detail {

/// The part of this size that starts at `top` and `left`, or as much of it as there is.
Tensor cropAt(const Tensor& images, std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width);

/// The largest middle part that has the proportions of `height` and `width`.
Tensor cropToAspect(const Tensor& images, int height, int width);
/// Where that part starts, and its size.
struct Frame {
  std::int64_t top;
  std::int64_t left;
  std::int64_t height;
  std::int64_t width;
};
Frame aspectFrame(const Shape& images, int height, int width);

inline bool hasKnownSize(const Tensor& images) { return images.shape().slice(1, 3).isKnown(); }

}  // namespace lamina::detail
