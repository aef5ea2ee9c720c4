// Ops on a batch of images.
#include "functions/colors.hpp"
#include "functions/kinds.hpp"

namespace lamina::detail::kinds {
namespace {

/// TensorFlow's, which gives floats unless it only picks pixels.
Tensor resizeImages(const Tensor& images, const Shape& size, Interpolation interpolation, bool antialias,
                    DataFormat format) {
  const Tensor resized =
      ops::resize(images, size, {.interpolation = interpolation, .dataFormat = format, .antialias = antialias});
  return interpolation == Interpolation::Nearest ? ops::cast(resized, images.dtype()) : resized;
}

/// Keras would cut the results back to integers, so that a rounding error could change them by one. The filling is
/// only for `pad_to_aspect_ratio`, which lamina has in the Resizing layer alone.
Tensor resize(const Tensor& images, const Shape& size, Interpolation interpolation, bool antialias, DataFormat format,
              const std::string& /*fillMode*/, float /*fillValue*/) {
  return resizeImages(interpolation == Interpolation::Nearest ? images : checkedFloats(images), size, interpolation,
                      antialias, format);
}

/// Splits the axes into `parts`, swaps the middle two, and joins them into `result`.
Tensor regroup(const Tensor& x, DataFormat format, const Shape& parts, const Shape& result) {
  if (format != DataFormat::ChannelsLast) throw ValueError("lamina supports it only with channels last");
  return ops::reshape(ops::transpose(ops::reshape(x, parts), {0, 1, 3, 2, 4, 5}), result);
}

Tensor depthToSpace(const Tensor& x, Dim block, DataFormat format) {
  const Shape& shape = x.shape();
  const Dim channels = shape[3] / (block * block);
  return regroup(x, format, {shape[0], shape[1], shape[2], block, block, channels},
                 {shape[0], shape[1] * block, shape[2] * block, channels});
}

Tensor spaceToDepth(const Tensor& x, Dim block, DataFormat format) {
  const Shape& shape = x.shape();
  return regroup(x, format, {shape[0], shape[1] / block, block, shape[2] / block, block, shape[3]},
                 {shape[0], shape[1] / block, shape[2] / block, shape[3] * block * block});
}

template <Tensor (*Convert)(const Tensor&)>
Tensor convertColors(const Tensor& images, DataFormat format) {
  const int channels = format == DataFormat::ChannelsFirst ? -3 : -1;
  return ops::moveAxis(Convert(ops::moveAxis(checkedFloats(images), channels, -1)), -1, channels);
}

Tensor patchesOf(const Tensor& images, const Integers& size, const Integers& strides, const Integers& dilations,
                 Padding padding, DataFormat format) {
  if (images.rank() != (size.size() == 3 ? 5 : 4))
    fail<ShapeError>("expected a batch of images, but got {}", images.shape());
  return ops::extractPatches(images, size, {strides, dilations, padding, format});
}

}  // namespace

Kinds imageKinds() {
  const Parameter format{"data_format", "channels_last"};
  const Parameters ofResizeImages{"size", {"interpolation", "bilinear"}, {"antialias", false}, format};
  Parameters ofResize = ofResizeImages;
  ofResize.insert(ofResize.end(), {{"fill_mode", "constant"}, {"fill_value", 0.0}});
  return {
      ofX("DepthToSpace", {"block_size", format}, depthToSpace, "nn"),
      ofX("SpaceToDepth", {"block_size", format}, spaceToDepth, "nn"),
      kind("Resize", "image", {"images"}, ofResize, resize),
      kind("ResizeImages", tensorFlowOnly, {"images"}, ofResizeImages, resizeImages),
      kind("RGBToGrayscale", "image", {"images"}, {format}, convertColors<rgbToGrayscale>),
      kind("RGBToHSV", "image", {"images"}, {format}, convertColors<rgbToHsv>),
      kind("HSVToRGB", "image", {"images"}, {format}, convertColors<hsvToRgb>),
      kind("ExtractPatches", "image", {"images"},
           {"size", "strides", {"dilation_rate", 1}, {"padding", "valid"}, format}, patchesOf),
  };
}

}  // namespace lamina::detail::kinds
