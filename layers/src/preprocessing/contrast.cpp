#include <lamina/layers/images.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "preprocessing/framing.hpp"
#include "preprocessing/intensity.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

constexpr int levels = 256;
constexpr float white = levels - 1;

void describeRange(Fields& fields, ValueRange& range) {
  std::vector<float> ends(range.begin(), range.end());
  fields("value_range", ends);
  if (ends.size() != 2) throw ValueError("value_range needs two numbers");
  range = {ends[0], ends[1]};
}

/// How the tiles divide one axis of an image, which is mirrored at its end to fill the last.
class Tiling {
 public:
  Tiling(std::int64_t size, int count) : size_(size), count_(count), length_((size + count - 1) / count) {}

  std::int64_t length() const { return length_; }

  /// The position in the image of each element of each tile.
  Tensor positions() const {
    const Tensor folded = ops::mod(ops::arange(length_ * count_), 2 * size_);
    return ops::reshape(ops::minimum(folded, 2 * size_ - 1 - folded), {count_, length_});
  }

  /// For each position, the tile whose centre is before it or, with a `side` of 1, after it.
  Tensor neighbour(int side) const {
    return ops::cast(ops::clip(ops::floor(fromFirstCentre()) + side, 0, static_cast<float>(count_ - 1)), DType::Int64);
  }

  Tensor share(int side) const {
    const Tensor fraction = fromFirstCentre() - ops::floor(fromFirstCentre());
    return side == 1 ? fraction : 1 - fraction;
  }

 private:
  Tensor fromFirstCentre() const { return ops::arange(size_) / length_ - 0.5F; }

  std::int64_t size_;
  int count_;
  std::int64_t length_;
};

/// From (..., pixels) to the new value for each level: (..., levels).
Tensor equalizingTables(const Tensor& tiles, float clipLimit) {
  const auto pixels = static_cast<float>(tiles.shape().back().value());
  Tensor counts = ops::bincount(tiles, levels);
  if (clipLimit > 0) {
    const Tensor clipped = ops::minimum(counts, clipLimit * pixels / levels);
    counts = clipped + ops::sum(counts - clipped, {-1}, true) / levels;
  }
  const Tensor totals = ops::cumsum(counts);
  const Tensor lowest = ops::sliceAxis(totals, -1, {0, 1});
  return ops::clip((totals - lowest) * white / ops::where(ops::equal(lowest, pixels), 1, pixels - lowest), 0, white);
}

}  // namespace

void AutoContrast::describe(Fields& fields) { describeRange(fields, range_); }

Tensor AutoContrast::transform(const Tensor& x, Context& /*context*/) const {
  checkRank(x.shape(), 4);
  return stretchContrast(x, {std::ranges::min(range_), std::ranges::max(range_)});
}

ContrastLimitedAdaptiveHistogramEqualization::ContrastLimitedAdaptiveHistogramEqualization(
    const AdaptiveEqualizationOptions& options)
    : LayerOf(options.dataFormat, options.name), options_(options) {
  options_.tileGridSize = options.tileGridSize.expand(2, "tile_grid_size");
}

void ContrastLimitedAdaptiveHistogramEqualization::describe(Fields& fields) {
  describeRange(fields, options_.valueRange);
  fields("clip_limit", options_.clipLimit);
  fields("tile_grid_size", options_.tileGridSize);
  ImageLayer::describe(fields);
  options_.tileGridSize = options_.tileGridSize.expand(2, "tile_grid_size");
}

Tensor ContrastLimitedAdaptiveHistogramEqualization::transformImages(const Tensor& images, Context& /*context*/) const {
  const Shape& shape = images.shape();
  if (!shape.isKnown() || shape.elementCount() == 0) return images;
  const std::vector<int>& grid = options_.tileGridSize.values();
  const Tiling rows(shape[1].value(), grid[0]);
  const Tiling columns(shape[2].value(), grid[1]);
  const Dim planeCount = shape[0] * shape[3];
  const Tensor bytes =
      ops::cast(ops::clip(convertRange(images, options_.valueRange, byteRange), 0, white), DType::Int64);
  const Tensor planes = ops::reshape(ops::moveAxis(bytes, -1, 1), {planeCount, shape[1], shape[2]});

  const Tensor tiles = ops::moveAxis(ops::take(ops::take(planes, columns.positions(), 2), rows.positions(), 1), 2, 3);
  const Tensor tables = ops::reshape(
      equalizingTables(ops::reshape(tiles, {-1, Dim(rows.length()) * columns.length()}), options_.clipLimit), {-1});

  const Tensor plane = ops::reshape(ops::cast(ops::arange(planeCount), DType::Int64), {-1, 1, 1});
  Tensor blended = Tensor::zeros({});
  for (const int below : {0, 1}) {
    for (const int right : {0, 1}) {
      const Tensor tile =
          (plane * grid[0] + ops::expandDims(rows.neighbour(below), -1)) * grid[1] + columns.neighbour(right);
      blended = blended + ops::take(tables, tile * levels + planes) *
                              (ops::expandDims(rows.share(below), -1) * columns.share(right));
    }
  }
  return convertRange(ops::moveAxis(ops::reshape(blended, {shape[0], shape[3], shape[1], shape[2]}), 1, -1), byteRange,
                      options_.valueRange);
}

}  // namespace lamina
