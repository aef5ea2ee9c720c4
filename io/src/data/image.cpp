#include "data/image.hpp"

#include <lamina/core/ops.hpp>
#include <lamina/io/image.hpp>

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "files/source.hpp"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <zlib.h>

#include <array>
#include <limits>
#include <memory>

namespace lamina {

using namespace detail;

namespace {

constexpr int rgba = 4;

/// How the stored pixels lie against the upright picture.
struct Orientation {
  bool isTransposed = false;
  bool flipsRows = false;
  bool flipsColumns = false;
};

Orientation orientationOf(std::span<const unsigned char> file) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(file.data(), static_cast<unsigned>(file.size())), exif_data_unref);
  const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  const int code = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return {.isTransposed = code >= 5 && code <= 8,
          .flipsRows = code == 3 || code == 4 || code == 6 || code == 7,
          .flipsColumns = code == 2 || code == 3 || code == 7 || code == 8};
}

/// ITU-R 601 in Pillow's fixed point, so that grey pixels are those that Keras' `load_img` gives.
float luma(const unsigned char* pixel) {
  return static_cast<float>((pixel[0] * 19595U + pixel[1] * 38470U + pixel[2] * 7471U + 0x8000U) >> 16U);
}

/// Whether a JPEG's segments lead to its last marker. Newer releases of stb make up the pixels that are missing.
bool reachesItsEnd(std::span<const unsigned char> jpeg) {
  for (std::size_t at = 2; at + 1 < jpeg.size(); ++at) {
    const unsigned char code = jpeg[at + 1];
    const bool isInsideScan = code == 0 || (code >= 0xD0 && code <= 0xD7);
    if (jpeg[at] != 0xFF || code == 0xFF || isInsideScan) continue;
    if (code == 0xD9) return true;
    if (at + 3 < jpeg.size()) at += 1 + jpeg[at + 2] * 256U + jpeg[at + 3];  // which may hold a whole thumbnail
  }
  return false;
}

/// stb does not look at a PNG's checksums.
void checkChunks(std::span<const unsigned char> png) {
  constexpr std::size_t signatureBytes = 8;
  const auto numberAt = [png](std::size_t at) {
    if (at + 4 > png.size()) throw FormatError("the image is damaged or incomplete (it has no end)");
    return std::uint32_t{png[at]} << 24U | std::uint32_t{png[at + 1]} << 16U | std::uint32_t{png[at + 2]} << 8U |
           png[at + 3];
  };
  constexpr std::uint32_t lastChunk = 0x49454E44;  // "IEND"
  for (std::size_t at = signatureBytes;; at += std::size_t{numberAt(at)} + 12) {
    const std::size_t length = std::size_t{numberAt(at)} + 4;  // with its type
    const std::uint32_t recorded = numberAt(at + 4 + length);
    if (crc32_z(0, png.data() + at + 4, length) != recorded)
      throw FormatError("the image is damaged (a checksum is wrong)");
    if (numberAt(at + 4) == lastChunk) return;
  }
}

/// Of the shape (height, width, channels).
Tensor decode(std::string_view bytes, int channels, bool turnsUpright) {
  if (!startsImage(bytes)) throw FormatError("this is neither a PNG nor a JPEG image");
  const auto refuse = [] { fail<FormatError>("the image is damaged or incomplete ({})", stbi_failure_reason()); };
  const std::span file(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  const auto size = static_cast<int>(file.size());
  if (file[0] == 0xFF && !reachesItsEnd(file)) throw FormatError("the image is damaged or incomplete (it has no end)");
  if (file[0] != 0xFF) checkChunks(file);
  int columns = 0;
  int rows = 0;
  if (stbi_info_from_memory(file.data(), size, &columns, &rows, nullptr) == 0) refuse();
  checkMemoryBudget((Dim(rows) * columns * (rgba + channels * sizeof(float))).value(), "the image");
  const std::unique_ptr<unsigned char, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(file.data(), size, &columns, &rows, nullptr, rgba), stbi_image_free);
  if (!pixels) refuse();

  const auto [isTransposed, flipsRows, flipsColumns] = turnsUpright ? orientationOf(file) : Orientation();
  const std::int64_t height = isTransposed ? columns : rows;
  const std::int64_t width = isTransposed ? rows : columns;
  std::vector<float> values;
  values.reserve(height * width * channels);
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      const auto [row, column] = isTransposed ? std::pair(x, y) : std::pair(y, x);
      const unsigned char* pixel = pixels.get() + rgba * ((flipsRows ? rows - 1 - row : row) * columns +
                                                          (flipsColumns ? columns - 1 - column : column));
      if (channels == 1) {
        values.push_back(luma(pixel));
      } else {
        values.insert(values.end(), pixel, pixel + channels);
      }
    }
  }
  return {{height, width, channels}, std::move(values)};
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
  if (options.channels != 1 && options.channels != 3 && options.channels != rgba) {
    fail<ValueError>("an image has 1, 3 or 4 channels, not {}", options.channels);
  }
  if ((options.scale == PixelScale::Caffe || options.scale == PixelScale::Torch) && options.channels != 3) {
    fail<ValueError>("the caffe and torch scales are for 3 channels, not {}", options.channels);
  }
}

Tensor imageFrom(const Source& source, const ImageOptions& options) {
  checkImageOptions(options);
  const auto read = [&] {
    return decode(source.readAll(std::numeric_limits<int>::max()), options.channels, options.turnsUpright);
  };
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
  if (wanted != own) image = ops::resize(image, wanted, {.interpolation = options.interpolation});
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
