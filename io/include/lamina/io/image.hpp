// PNG, JPEG, BMP, GIF and WebP files as samples, with the pixels that Keras' `load_img` gets.
#pragma once

#include <lamina/core/ops/resample.hpp>
#include <lamina/core/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What becomes of pixel values. The last three are the modes of Keras' `preprocess_input`.
enum class PixelScale : std::uint8_t {
  ZeroTo255,
  ZeroToOne,
  MinusOneToOne,
  Caffe,  ///< 0 to 255 in the order BGR, less ImageNet's means
  Torch,  ///< 0 to 1, standardised with ImageNet's means and deviations
};

struct ImageOptions {
  Dim height = None;  ///< None keeps the image's own
  Dim width = None;
  int channels = 3;  ///< 1 for grey, 3 for RGB or 4 for RGBA
  PixelScale scale = PixelScale::ZeroTo255;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  Interpolation interpolation = Interpolation::Bilinear;  ///< Nearest picks the pixels that `load_img` does
  bool turnsUpright = true;                               ///< As its EXIF data says, which `load_img` ignores
  /// With one channel, a grey PNG of 16 bits then goes up to 65535, as in `load_img`. Otherwise it has its upper 8.
  bool keeps16Bits = false;
};

struct SaveImageOptions {
  PixelScale scale = PixelScale::ZeroTo255;  ///< That the values are in
  DataFormat dataFormat = DataFormat::ChannelsLast;
};

/// One float32 sample, without a batch axis. It is turned upright as its EXIF data says, and resized bilinearly, as
/// Keras' `image_dataset_from_directory` does.
Tensor loadImage(const std::filesystem::path& path, const ImageOptions& options = {});
/// The same from a file's content.
Tensor loadImage(std::span<const std::byte> content, const ImageOptions& options = {});
/// The same from pixels that are decoded already, such as a camera's. They go from 0 to 255, with red first, in the
/// shape (height, width, `options.channels`).
Tensor prepareImage(const Tensor& pixels, const ImageOptions& options = {});

/// Writes one image with 1, 3 or 4 channels, or with no axis for them, as the ".png" or ".jpg" that the name ends with.
/// Unlike Keras' `save_img`, it does not stretch the values: they are rounded, and cut off at the ends of the scale.
void saveImage(const Tensor& image, const std::filesystem::path& path, const SaveImageOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
