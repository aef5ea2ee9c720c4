#include <lamina/core/ops.hpp>
#include <lamina/io/image.hpp>

#include "core/fail.hpp"
#include "core/system.hpp"
#include "data/image.hpp"
#include "io/file_names.hpp"
#include "io/output_files.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO

#include <stb_image_write.h>

#include <cmath>

namespace lamina {

using namespace detail;

namespace {

Tensor withChannelsLast(const Tensor& image, DataFormat format) {
  constexpr std::int64_t longestSide = 65535;  // of a JPEG
  constexpr std::int64_t mostValues = 1 << 30;
  Tensor turned = image;
  if (image.rank() == 2) turned = ops::expandDims(image, -1);
  if (image.rank() == 3 && format == DataFormat::ChannelsFirst) turned = ops::moveAxis(image, 0, -1);
  const Shape& shape = turned.shape();
  if (shape.rank() != 3 || shape.product() == 0 || (shape[2] != 1 && shape[2] != 3 && shape[2] != 4)) {
    fail<ShapeError>("an image has the shape (height, width) or (height, width, 1, 3 or 4), not {}", image.shape());
  }
  if (std::max(shape[0].value(), shape[1].value()) > longestSide || shape.elementCount() > mostValues) {
    fail<ShapeError>("an image of the shape {} is too large to save", shape);
  }
  return turned;
}

}  // namespace

PendingFile detail::prepareImageFile(const Tensor& image, const std::filesystem::path& path,
                                     const SaveImageOptions& options) {
  std::string content;
  withContext(printable(utf8Of(path)), [&] {
    const bool isPng = hasExtension(path, {".png"});
    if (!isPng && !hasExtension(path, {".jpg", ".jpeg"}))
      throw ValueError("the name must end with .png, .jpg or .jpeg");
    const Tensor pixels = toPixels(withChannelsLast(image, options.dataFormat), options.scale);
    std::vector<unsigned char> bytes;
    for (const float value : pixels.values()) {
      if (std::isnan(value)) throw ValueError("a pixel is NaN");
      bytes.push_back(static_cast<unsigned char>(std::lround(std::clamp(value, 0.0F, 255.0F))));
    }
    const auto size = [&](int axis) { return static_cast<int>(pixels.shape()[axis].value()); };
    if (!isPng && size(2) == 4) throw ValueError("a JPEG cannot hold a fourth channel");
    const auto append = [](void* text, void* data, int count) {
      static_cast<std::string*>(text)->append(static_cast<const char*>(data), count);
    };
    constexpr int quality = 95;
    const int isDone = isPng
                           ? stbi_write_png_to_func(append, &content, size(1), size(0), size(2), bytes.data(), 0)
                           : stbi_write_jpg_to_func(append, &content, size(1), size(0), size(2), bytes.data(), quality);
    if (isDone == 0) throw IoError("cannot encode the image");
  });
  PendingFile file(path);
  file.write(content);
  file.close();
  return file;
}

void saveImage(const Tensor& image, const std::filesystem::path& path, const SaveImageOptions& options) {
  prepareImageFile(image, path, options).commit();
}

}  // namespace lamina
