#include <lamina/layers/images.hpp>

#include "core/spatial_axes.hpp"
#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "preprocessing/framing.hpp"

namespace lamina {

using namespace detail;

namespace {

Tensor padToAspect(const Tensor& images, int height, int width, float value) {
  if (!hasKnownSize(images)) return images;
  const Shape& shape = images.shape();
  const auto half = [](Dim excess) { return ConfigValue(std::max<std::int64_t>(excess.value(), 0) / 2).as<int>(); };
  const std::vector margins{half(shape[2] * height / width - shape[1]), half(shape[1] * width / height - shape[2]), 0};
  return ops::pad(images, margins, margins, {.value = value});
}

}  // namespace

void ImageLayer::describe(Fields& fields) { fields("data_format", dataFormat_); }

Tensor ImageLayer::transform(const Tensor& x, Context& context) const {
  if (x.rank() == 3) return ops::squeeze(transform(ops::expandDims(x, 0), context), 0);  // one image, as in Keras
  checkRank(x.shape(), 4);
  return fromChannelsLast(transformImages(toChannelsLast(ops::cast(x, DType::Float32), dataFormat_), context),
                          dataFormat_);
}

Resizing::Resizing(int height, int width, const ResizingOptions& options)
    : LayerOf(options.dataFormat, options.name), height_(height), width_(width), options_(options) {
  validate();
}

void Resizing::describe(Fields& fields) {
  fields.required("height", height_);
  fields.required("width", width_);
  fields("interpolation", options_.interpolation);
  fields("crop_to_aspect_ratio", options_.cropToAspectRatio);
  fields("pad_to_aspect_ratio", options_.padToAspectRatio);
  fields("fill_value", options_.fillValue);
  fields("antialias", options_.antialias);
  ImageLayer::describe(fields);
  validate();
}

void Resizing::validate() const {
  checkPositive(height_, "height");
  checkPositive(width_, "width");
  if (options_.cropToAspectRatio && options_.padToAspectRatio) throw ValueError("it cannot both crop and pad");
}

Tensor Resizing::transformImages(const Tensor& images, Context& /*context*/) const {
  Tensor framed = options_.cropToAspectRatio ? cropToAspect(images, height_, width_) : images;
  if (options_.padToAspectRatio) framed = padToAspect(images, height_, width_, options_.fillValue);
  return ops::resize(framed, {height_, width_},
                     {.interpolation = options_.interpolation, .antialias = options_.antialias});
}

CenterCrop::CenterCrop(int height, int width, const DataFormatOptions& options)
    : LayerOf(options.dataFormat, options.name),
      height_(checkPositive(height, "height")),
      width_(checkPositive(width, "width")) {}

void CenterCrop::describe(Fields& fields) {
  fields.required("height", height_);
  fields.required("width", width_);
  ImageLayer::describe(fields);
  checkPositive(height_, "height");
  checkPositive(width_, "width");
}

Tensor CenterCrop::transformImages(const Tensor& images, Context& /*context*/) const {
  const std::int64_t spareRows = (images.shape()[1] - height_).valueOr(-1);
  const std::int64_t spareColumns = (images.shape()[2] - width_).valueOr(-1);
  if (spareRows >= 0 && spareColumns >= 0) return cropAt(images, spareRows / 2, spareColumns / 2, height_, width_);
  return ops::resize(cropToAspect(images, height_, width_), {height_, width_});
}

}  // namespace lamina
