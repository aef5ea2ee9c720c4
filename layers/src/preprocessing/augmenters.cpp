#include "preprocessing/augmenters.hpp"

#include "core/fail.hpp"
#include "preprocessing/framing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lamina::detail {
namespace {

using Bounds = std::pair<float, float>;

/// One number stands for itself and its negative.
Bounds boundsOf(const Config& options, std::string_view key) {
  if (options.at(key).isNumber()) return {-std::abs(options.get<float>(key)), std::abs(options.get<float>(key))};
  const auto ends = options.get<std::vector<float>>(key);
  if (ends.size() != 2) fail<ValueError>("{} needs one number or two, but got {}", key, ends.size());
  return std::minmax(ends[0], ends[1]);
}

/// A number for each image: (batch, 1, 1).
Tensor drawForEach(const Tensor& images, Bounds bounds, const Config& options, Context& context) {
  const Tensor unit =
      context.randomUniform({images.shape()[0], 1, 1}, options.get<std::optional<std::int64_t>>("seed"));
  return unit * (bounds.second - bounds.first) + bounds.first;
}

Tensor clipToRange(const Tensor& images, const Config& options) {
  const auto [low, high] = boundsOf(options, "value_range");
  return ops::clip(images, low, high);
}

/// Reads images at positions that lie between their pixels, or beyond their edges.
class Warp {
 public:
  Warp(const Tensor& images, const Config& options)
      : images_(images),
        fillMode_(options.get<std::string>("fill_mode")),
        fillValue_(options.get<float>("fill_value")),
        interpolation_(parseInterpolation(options.get<std::string>("interpolation"))) {
    if (interpolation_ > Interpolation::Bilinear) throw ValueError("interpolation must be nearest or bilinear");
  }

  /// Each output pixel's distance from the centre, as a column and as a row.
  Tensor down() const { return ops::expandDims(ops::arange(size(1)) - centre(1), -1); }
  Tensor across() const { return ops::arange(size(2)) - centre(2); }
  std::int64_t size(int axis) const { return images_.shape()[axis].value(); }

  Tensor read(const Tensor& fromDown, const Tensor& fromAcross) const {
    const Tensor row = fromDown + centre(1);
    const Tensor column = fromAcross + centre(2);
    if (interpolation_ == Interpolation::Nearest) return pixels(ops::round(row), ops::round(column));
    const Tensor top = ops::floor(row);
    const Tensor left = ops::floor(column);
    const auto blend = [](const Tensor& first, const Tensor& second, const Tensor& share) {
      return first + (second - first) * ops::expandDims(share, -1);
    };
    return blend(blend(pixels(top, left), pixels(top, left + 1), column - left),
                 blend(pixels(top + 1, left), pixels(top + 1, left + 1), column - left), row - top);
  }

 private:
  double centre(int axis) const { return static_cast<double>(size(axis) - 1) / 2; }

  Tensor inside(const Tensor& position, int axis) const {
    const Tensor index = ops::cast(position, DType::Int64);
    if (fillMode_ == "wrap") return ops::mod(index, size(axis));
    if (fillMode_ == "reflect") {
      const Tensor folded = ops::mod(index, 2 * size(axis));
      return ops::minimum(folded, 2 * size(axis) - 1 - folded);
    }
    if (fillMode_ != "nearest" && fillMode_ != "constant") {
      fail<ValueError>("fill_mode must be reflect, wrap, constant or nearest, but got {}", quote(fillMode_));
    }
    return ops::minimum(ops::maximum(index, 0), size(axis) - 1);
  }

  Tensor pixels(const Tensor& row, const Tensor& column) const {
    const Tensor image = ops::reshape(ops::arange(size(0)), {size(0), 1, 1});
    const Tensor y = inside(row, 1);
    const Tensor x = inside(column, 2);
    Tensor found = ops::take(ops::reshape(images_, {-1, size(3)}), (y + image * size(1)) * size(2) + x);
    if (fillMode_ != "constant") return found;
    return ops::where(ops::expandDims(ops::logicalAnd(ops::equal(y, row), ops::equal(x, column)), -1), found,
                      fillValue_);
  }

  Tensor images_;
  std::string fillMode_;
  float fillValue_;
  Interpolation interpolation_;
};

}  // namespace

Tensor flipAtRandom(const Tensor& images, const Config& options, Context& context) {
  const auto mode = options.get<std::string>("mode");
  if (mode != "horizontal" && mode != "vertical" && mode != "horizontal_and_vertical") {
    fail<ValueError>("mode must be horizontal, vertical or horizontal_and_vertical, but got {}", quote(mode));
  }
  // As in Keras 3, one draw decides both directions.
  const Tensor flips = ops::expandDims(ops::less(drawForEach(images, {0, 1}, options, context), 0.5F), -1);
  const Tensor sideways = mode == "vertical" ? images : ops::flip(images, 2);
  return ops::where(flips, mode == "horizontal" ? sideways : ops::flip(sideways, 1), images);
}

Tensor rotateAtRandom(const Tensor& images, const Config& options, Context& context) {
  const Tensor angle = drawForEach(images, boundsOf(options, "factor"), options, context) * (2 * std::numbers::pi);
  const Warp warp(images, options);
  return warp.read(warp.across() * ops::sin(angle) + warp.down() * ops::cos(angle),
                   warp.across() * ops::cos(angle) - warp.down() * ops::sin(angle));
}

Tensor zoomAtRandom(const Tensor& images, const Config& options, Context& context) {
  const auto draw = [&](std::string_view key) {
    return 1 + drawForEach(images, boundsOf(options, key), options, context);
  };
  const Tensor height = draw("height_factor");
  const Tensor width = options.at("width_factor").isNull() ? height : draw("width_factor");
  const Warp warp(images, options);
  return warp.read(warp.down() * height, warp.across() * width);
}

Tensor translateAtRandom(const Tensor& images, const Config& options, Context& context) {
  const Warp warp(images, options);
  const Tensor rows = drawForEach(images, boundsOf(options, "height_factor"), options, context) * warp.size(1);
  const Tensor columns = drawForEach(images, boundsOf(options, "width_factor"), options, context) * warp.size(2);
  return warp.read(warp.down() - rows, warp.across() - columns);
}

Tensor cropAtAspectCorner(const Tensor& images, int height, int width) {
  if (!hasKnownSize(images)) return ops::resize(images, {height, width});
  const Frame frame = aspectFrame(images.shape(), height, width);
  return ops::resize(cropAt(images, frame.top, frame.left, height, width), {height, width});
}

Tensor cropAtRandom(const Tensor& images, const Config& options, Context& context) {
  const std::array sizes{options.get<int>("height"), options.get<int>("width")};
  if (images.shape()[1].valueOr(0) < sizes[0] || images.shape()[2].valueOr(0) < sizes[1]) {
    return cropAtAspectCorner(images, sizes[0], sizes[1]);
  }
  Tensor cropped = images;
  for (const int axis : {1, 2}) {
    const std::int64_t spare = images.shape()[axis].value() - sizes.at(axis - 1);
    const Tensor start = context.randomUniform({}, options.get<std::optional<std::int64_t>>("seed")) * (spare + 1);
    cropped =
        ops::take(cropped, ops::minimum(ops::cast(start, DType::Int32), spare) + ops::arange(sizes.at(axis - 1)), axis);
  }
  return cropped;
}

Tensor changeContrastAtRandom(const Tensor& images, const Config& options, Context& context) {
  const auto [lower, upper] = boundsOf(options, "factor");
  const Tensor factor = drawForEach(images, {1 - std::max(lower, 0.0F), 1 + upper}, options, context);
  const Tensor mean = ops::mean(images, {1, 2}, true);
  return clipToRange((images - mean) * ops::expandDims(factor, -1) + mean, options);
}

Tensor changeBrightnessAtRandom(const Tensor& images, const Config& options, Context& context) {
  const auto [black, white] = boundsOf(options, "value_range");
  const Tensor shift = drawForEach(images, boundsOf(options, "factor"), options, context) * (white - black);
  return clipToRange(images + ops::expandDims(shift, -1), options);
}

}  // namespace lamina::detail
