// Augmentations that move pixels.
#include "core/fail.hpp"
#include "preprocessing/augmenters.hpp"
#include "preprocessing/framing.hpp"
#include "preprocessing/warp.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

namespace lamina::detail {
namespace {

constexpr float unbounded = -std::numeric_limits<float>::infinity();

/// A number for each image, to go with a Warp's positions.
Tensor drawForPositions(const Draw& draw, std::string_view key, const ConfigValue& fallback = {}) {
  return draw.between(draw.bounds(key, unbounded, fallback), {draw.images[0], 1, 1});
}

Transformation readingAt(const Warp& warp, const Tensor& row, const Tensor& column) {
  return [=](const Tensor& images) { return warp.read(images, row, column); };
}

/// The positions are counted from the centre.
Transformation readingAround(const Warp& warp, const Tensor& down, const Tensor& across) {
  return readingAt(warp, down + warp.centre(1), across + warp.centre(2));
}

/// A compiled model's sizes are fixed, so the picture grows or shrinks within its frame, where Keras 2 changed the
/// frame.
Transformation stretching(const Draw& draw, int axis) {
  const Tensor factor = ops::maximum(1 + draw.between(draw.bounds("factor", unbounded), {}), 1e-3F);
  const bool picks = draw.options.get<ConfigValue>("interpolation", {}) == "nearest";
  const Warp warp(draw.images, {{"interpolation", picks ? "nearest" : "bilinear"}});
  const Tensor down = warp.rows() - warp.centre(1);
  const Tensor across = warp.columns() - warp.centre(2);
  return axis == 1 ? readingAround(warp, down / factor, across) : readingAround(warp, down, across / factor);
}

}  // namespace

Transformation drawFlip(const Draw& draw) {
  const auto mode = draw.options.get<std::string>("mode");
  if (mode != "horizontal" && mode != "vertical" && mode != "horizontal_and_vertical") {
    fail<ValueError>("mode must be horizontal, vertical or horizontal_and_vertical, but got {}", quote(mode));
  }
  // As in Keras 3, one draw decides both directions.
  return [mode, flips = ops::less(draw.forEach(), 0.5F)](const Tensor& images) {
    const Tensor sideways = mode == "vertical" ? images : ops::flip(images, 2);
    return ops::where(flips, mode == "horizontal" ? sideways : ops::flip(sideways, 1), images);
  };
}

Transformation drawRotation(const Draw& draw) {
  const Tensor angle = drawForPositions(draw, "factor") * (2 * std::numbers::pi);
  const Warp warp(draw.images, draw.options);
  const Tensor down = warp.rows() - warp.centre(1);
  const Tensor across = warp.columns() - warp.centre(2);
  return readingAround(warp, across * ops::sin(angle) + down * ops::cos(angle),
                       across * ops::cos(angle) - down * ops::sin(angle));
}

Transformation drawZoom(const Draw& draw) {
  const Tensor height = 1 + drawForPositions(draw, "height_factor");
  const Tensor width = draw.options.at("width_factor").isNull() ? height : 1 + drawForPositions(draw, "width_factor");
  const Warp warp(draw.images, draw.options);
  return readingAround(warp, (warp.rows() - warp.centre(1)) * height, (warp.columns() - warp.centre(2)) * width);
}

Transformation drawTranslation(const Draw& draw) {
  const Warp warp(draw.images, draw.options);
  const Tensor down = drawForPositions(draw, "height_factor") * warp.size(1);
  const Tensor across = drawForPositions(draw, "width_factor") * warp.size(2);
  return readingAt(warp, warp.rows() - down, warp.columns() - across);
}

Transformation drawShear(const Draw& draw) {
  const Tensor sign = ops::where(ops::greater(draw.between({0, 1}, {draw.images[0], 1, 1}), 0.5F), -1, 1);
  const Tensor down = drawForPositions(draw, "y_factor", 0) * sign;
  const Tensor across = drawForPositions(draw, "x_factor", 0) * sign;
  const Warp warp(draw.images, draw.options);
  return readingAt(warp, warp.rows() + down * warp.columns(), warp.columns() + across * warp.rows());
}

// Keras scales each corner's coordinates, so the origin and the two axes stay, and the homography has a closed form.
Transformation drawPerspective(const Draw& draw) {
  const Tensor chosen = draw.chosenImages();
  const float reach = draw.options.get("scale", 1.0F) / 2;
  const Tensors scales = ops::split(1 + draw.between({-reach, reach}, {draw.images[0], 1, 8}), 8, -1);
  const Warp warp(draw.images, draw.with({{"fill_mode", "constant"}}).options);
  const Tensor xShare = scales[6] / scales[2];
  const Tensor yShare = scales[7] / scales[5];
  const Tensor x = warp.columns() / scales[6];
  const Tensor y = warp.rows() / scales[7];
  const Tensor depth = (yShare - 1) * x / std::max<std::int64_t>(warp.size(2) - 1, 1) +
                       (xShare - 1) * y / std::max<std::int64_t>(warp.size(1) - 1, 1) + 1;
  const Tensor zoom = ops::clip((xShare + yShare - 1) / depth, -1e6F, 1e6F);
  return [=](const Tensor& images) { return ops::where(chosen, warp.read(images, y * zoom, x * zoom), images); };
}

// As in Keras, one field of noise moves the pixels both down and across.
Transformation drawElasticDistortion(const Draw& draw) {
  const Draw::Bounds scale = draw.bounds("scale", 0, 1);
  if (scale.second == 0 || draw.bounds("factor", 0, 1).second == 0) return std::identity();
  const Tensor chosen = draw.chosenImages();
  const Tensor strength = ops::maximum(draw.between(scale, {}), 1e-9F);
  const Warp warp(draw.images, draw.options);
  const double shorter = 0.05 * static_cast<double>(std::min(warp.size(1), warp.size(2)));
  const double longer = 0.1 * static_cast<double>(std::max(warp.size(1), warp.size(2)));
  const Tensor sigma = strength * shorter;
  const Tensor weights =
      gaussianWeights(6 * static_cast<int>(std::min(scale.second, 1.0F) * shorter) + 1, sigma, 3 * ops::floor(sigma));
  const Tensor field = blur(draw.chance->normal(draw.images.with(-1, 1)) * sigma, weights, weights);
  const Tensor shift = ops::squeeze(field, -1) * strength * longer;
  return [=, range = draw.valueRange()](const Tensor& images) {
    return clipTo(ops::where(chosen, warp.read(images, warp.rows() + shift, warp.columns() + shift), images), range);
  };
}

Tensor cropAtAspectCorner(const Tensor& images, int height, int width) {
  if (!hasKnownSize(images)) return ops::resize(images, {height, width});
  const Frame frame = aspectFrame(images.shape(), height, width);
  return ops::resize(cropAt(images, frame.top, frame.left, height, width), {height, width});
}

Transformation drawCrop(const Draw& draw) {
  const int height = draw.options.get<int>("height");
  const int width = draw.options.get<int>("width");
  if (draw.images[1].valueOr(0) < height || draw.images[2].valueOr(0) < width) {
    return [=](const Tensor& images) { return cropAtAspectCorner(images, height, width); };
  }
  const auto stretchOf = [&](int axis, int size) {
    const std::int64_t spare = draw.images[axis].value() - size;
    return ops::minimum(ops::cast(draw.chance->uniform({}) * (spare + 1), DType::Int32), spare) + ops::arange(size);
  };
  const Tensor rows = stretchOf(1, height);
  return [rows, columns = stretchOf(2, width)](const Tensor& images) {
    return ops::take(ops::take(images, rows, 1), columns, 2);
  };
}

Transformation drawHeightStretch(const Draw& draw) { return stretching(draw, 1); }
Transformation drawWidthStretch(const Draw& draw) { return stretching(draw, 2); }

}  // namespace lamina::detail
