// Ops on a batch of images.
#include "core/spatial_axes.hpp"
#include "functions/kinds.hpp"

namespace lamina::detail::kinds {
namespace {

DataFormat formatOf(const Call& call) { return parseDataFormat(call.get<std::string>("data_format", "channels_last")); }

/// An op that is written for channels last.
OperationKind onImages(std::string_view name, std::string_view module, std::string_view operand, Names options,
                       Tensor (*run)(const Tensor&, const Call&)) {
  options.emplace_back("data_format");
  return kind(name, module, {operand}, std::move(options), [=](const Call& call) {
    return fromChannelsLast(run(toChannelsLast(call.tensor(operand), formatOf(call)), call), formatOf(call));
  });
}

template <Tensor (*Pool)(const Tensor&, const Sizes&, const PoolOpOptions&)>
Tensor pool(const Tensor& x, const Call& call) {
  return Pool(x, call.integers("pool_size"),
              {call.integers("strides"), parsePadding(call.get<std::string>("padding", "valid"))});
}

/// Keras would cut the results back to integers, so that a rounding error could change them by one.
void checkHoldsFloats(const Tensor& images) {
  if (images.dtype() != DType::Float32)
    fail<ValueError>("lamina needs images of floats, not {}", toString(images.dtype()));
}

bool takesNearest(const Call& call) { return call.value("interpolation") == "nearest"; }

/// TensorFlow's, which gives floats unless it only picks pixels.
Tensor resizeImages(const Tensor& images, const Call& call) {
  if (call.get("crop_to_aspect_ratio", false) || call.get("pad_to_aspect_ratio", false)) {
    throw ValueError("lamina keeps the aspect ratio only in the Resizing layer");
  }
  const Interpolation interpolation = parseInterpolation(call.get<std::string>("interpolation", "bilinear"));
  const Tensor resized = ops::resize(images, call.sizes("size"),
                                     {.interpolation = interpolation, .antialias = call.get("antialias", false)});
  return takesNearest(call) ? ops::cast(resized, images.dtype()) : resized;
}

Tensor resize(const Tensor& images, const Call& call) {
  if (!takesNearest(call)) checkHoldsFloats(images);
  return resizeImages(images, call);
}

/// Splits the axes into `parts`, swaps the middle two, and joins them into `result`.
Tensor regroup(const Tensor& x, const Shape& parts, const Shape& result) {
  return ops::reshape(ops::transpose(ops::reshape(x, parts), {0, 1, 3, 2, 4, 5}), result);
}

Tensor depthToSpace(const Tensor& x, const Call& call) {
  const Dim block = call.get<int>("block_size");
  const Shape& shape = x.shape();
  const Dim channels = shape[3] / (block * block);
  return regroup(x, {shape[0], shape[1], shape[2], block, block, channels},
                 {shape[0], shape[1] * block, shape[2] * block, channels});
}

Tensor spaceToDepth(const Tensor& x, const Call& call) {
  const Dim block = call.get<int>("block_size");
  const Shape& shape = x.shape();
  return regroup(x, {shape[0], shape[1] / block, block, shape[2] / block, block, shape[3]},
                 {shape[0], shape[1] / block, shape[2] / block, shape[3] * block * block});
}

template <Tensor (*Run)(const Tensor&, const Call&)>
Tensor ifChannelsAreLast(const Tensor& x, const Call& call) {
  if (formatOf(call) != DataFormat::ChannelsLast) throw ValueError("lamina supports it only with channels last");
  return Run(x, call);
}

Tensor toGrayscale(const Tensor& images, const Call& /*call*/) {
  checkHoldsFloats(images);
  return ops::matmul(images, Tensor({3, 1}, {0.2989F, 0.587F, 0.114F}));
}

}  // namespace

std::vector<OperationKind> imageKinds() {
  return {
      onImages("MaxPool", "nn", "inputs", {"pool_size", "strides", "padding"}, pool<ops::maxPool>),
      onImages("AveragePool", "nn", "inputs", {"pool_size", "strides", "padding"}, pool<ops::averagePool>),
      onImages("DepthToSpace", "nn", "x", {"block_size"}, ifChannelsAreLast<depthToSpace>),
      onImages("SpaceToDepth", "nn", "x", {"block_size"}, ifChannelsAreLast<spaceToDepth>),
      onImages("Resize", "image", "images",
               {"size", "interpolation", "antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio", "fill_mode",
                "fill_value"},
               resize),
      onImages("ResizeImages", tensorFlowOnly, "images", {"size", "interpolation", "antialias"}, resizeImages),
      onImages("RGBToGrayscale", "image", "images", {}, toGrayscale),
  };
}

}  // namespace lamina::detail::kinds
