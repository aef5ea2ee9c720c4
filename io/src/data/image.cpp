#include "data/image.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/io/image.hpp>

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "data/image_decoders.hpp"
#include "files/source.hpp"

#include <limits>

namespace lamina {

using namespace detail;

namespace {

/// ITU-R 601 in Pillow's fixed point, so that grey pixels are those that Keras' `load_img` gives.
float luma(const unsigned char* pixel) {
  return static_cast<float>((pixel[0] * 19595U + pixel[1] * 38470U + pixel[2] * 7471U + 0x8000U) >> 16U);
}

/// Of the shape (height, width, channels).
Tensor decode(std::string_view bytes, const ImageOptions& options) {
  const Pixels pixels = decodeImage(bytes);
  const auto [isTransposed, flipsRows, flipsColumns] = options.turnsUpright ? pixels.orientation : Orientation();
  const std::int64_t height = isTransposed ? pixels.columns : pixels.rows;
  const std::int64_t width = isTransposed ? pixels.rows : pixels.columns;
  const bool isDeep = options.keeps16Bits && !pixels.deepGrey.empty();
  std::vector<float> values;
  values.reserve(height * width * options.channels);
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      const auto [row, column] = isTransposed ? std::pair(x, y) : std::pair(y, x);
      const std::int64_t place = (flipsRows ? pixels.rows - 1 - row : row) * pixels.columns +
                                 (flipsColumns ? pixels.columns - 1 - column : column);
      const unsigned char* pixel = &pixels.rgba[place * Pixels::channels];
      if (options.channels == 1) {
        values.push_back(isDeep ? static_cast<float>(pixels.deepGrey[place]) : luma(pixel));
      } else {
        values.insert(values.end(), pixel, pixel + options.channels);
      }
    }
  }
  return {{height, width, options.channels}, std::move(values)};
}

Tensor resized(Tensor image, const Shape& sizes, Interpolation interpolation) {
  if (interpolation != Interpolation::Nearest) return ops::resize(image, sizes, {.interpolation = interpolation});
  checkMemoryBudget(byteCount({sizes, DType::Int64}), "the image");
  for (const int axis : {1, 2}) {
    // Pillow adds up its steps, and their rounding decides where a centre falls between two pixels.
    std::vector<std::int64_t> sources(sizes[axis - 1].value());
    const double step = static_cast<double>(image.shape()[axis].value()) / static_cast<double>(sources.size());
    double centre = step / 2;
    for (std::int64_t& source : sources) source = static_cast<std::int64_t>(std::exchange(centre, centre + step));
    image = ops::take(image, Tensor::of({sources.size()}, sources), axis);
  }
  return image;
}

Tensor rescale(const Tensor& image, PixelScale scale) {
  const auto perChannel = [](float first, float second, float third) { return Tensor({3}, {first, second, third}); };
  switch (scale) {
    case PixelScale::ZeroTo255: break;
    case PixelScale::ZeroToOne: return image / 255.0F;
    case PixelScale::MinusOneToOne: return image / 127.5F - 1.0F;
    case PixelScale::Caffe: return ops::flip(image, -1) - perChannel(103.939F, 116.779F, 123.68F);
    case PixelScale::Torch:
      return (image / 255.0F - perChannel(0.485F, 0.456F, 0.406F)) / perChannel(0.229F, 0.224F, 0.225F);
  }
  return image;
}

void checkImageOptions(const ImageOptions& options) {
  if (options.channels != 1 && options.channels != 3 && options.channels != Pixels::channels) {
    fail<ValueError>("an image has 1, 3 or 4 channels, not {}", options.channels);
  }
  if ((options.scale == PixelScale::Caffe || options.scale == PixelScale::Torch) && options.channels != 3) {
    fail<ValueError>("the caffe and torch scales are for 3 channels, not {}", options.channels);
  }
}

Tensor imageFrom(const Source& source, const ImageOptions& options) {
  checkImageOptions(options);
  const auto read = [&] { return decode(source.readAll(std::numeric_limits<int>::max()), options); };
  return prepareImage(reading(source, read), options);
}

}  // namespace

// Each scale multiplies and shifts each channel.
Tensor detail::toPixels(const Tensor& image, PixelScale scale) {
  checkImageOptions({.channels = static_cast<int>(image.shape().back().value()), .scale = scale});
  const Tensor black = rescale(Tensor::zeros(image.shape().slice(-1)), scale);
  const Tensor pixels = (image - black) * (255 / (rescale(Tensor::full(black.shape(), 255), scale) - black));
  return scale == PixelScale::Caffe ? ops::flip(pixels, -1) : pixels;
}

Tensor prepareImage(const Tensor& pixels, const ImageOptions& options) {
  checkImageOptions(options);
  if (pixels.rank() != 3 || pixels.shape().back() != options.channels) {
    fail<ShapeError>("expected pixels of the shape (height, width, {}), but got {}", options.channels, pixels.shape());
  }
  Tensor image = ops::expandDims(ops::cast(pixels, DType::Float32), 0);
  const Shape own = image.shape().slice(1, 3);
  const Shape wanted{options.height.valueOr(own[0].value()), options.width.valueOr(own[1].value())};
  if (wanted != own) image = resized(image, wanted, options.interpolation);
  image = ops::squeeze(rescale(image, options.scale), 0);
  if (options.dataFormat == DataFormat::ChannelsFirst) image = ops::transpose(image, {2, 0, 1});
  return TensorAccess::owned(image);  // the pixels may wrap a buffer that the next frame overwrites
}

Tensor loadImage(const std::filesystem::path& path, const ImageOptions& options) {
  return imageFrom(Source(path), options);
}

Tensor loadImage(std::span<const std::byte> content, const ImageOptions& options) {
  return imageFrom(Source(content), options);
}

}  // namespace lamina
