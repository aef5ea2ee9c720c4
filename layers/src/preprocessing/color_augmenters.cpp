// Augmentations that change the values of pixels. Where Keras' ranges look odd, they are Keras' all the same.
#include "engine/checks.hpp"
#include "functions/colors.hpp"
#include "preprocessing/augmenters.hpp"
#include "preprocessing/intensity.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// `change` gets and gives values from 0 to 255.
Transformation onBytes(const Draw& draw, const Transformation& change) {
  return [=, range = draw.valueRange()](const Tensor& images) {
    return convertRange(change(convertRange(images, range, byteRange)), byteRange, range);
  };
}

Transformation clipped(const Draw& draw, const Transformation& change) {
  return [=, range = draw.valueRange()](const Tensor& images) { return clipTo(change(images), range); };
}

Tensor changeHsv(const Tensor& images, std::size_t channel, const Transformation& change) {
  Tensors hsv = ops::split(rgbToHsv(images), 3, -1);
  hsv[channel] = change(hsv[channel]);
  return hsvToRgb(ops::concatenate(hsv, -1));
}

/// Each channel has one histogram for the whole batch.
Tensor equalize(const Tensor& images, int bins) {
  const Tensor channels = ops::transpose(ops::reshape(images, {-1, images.shape().back()}), {1, 0});
  const auto binOf = [bins](const Tensor& scaled) {
    return ops::cast(ops::clip(scaled, 0, static_cast<float>(bins - 1)), DType::Int32);
  };
  const Tensor counts = ops::bincount(binOf(channels * (bins - 1) / 255), bins);
  const Tensor totals = ops::cumsum(counts);
  const Tensor all = ops::max(totals, {1}, true);
  const Tensor darkest = ops::min(ops::where(ops::greater(totals, 0), totals, all), {1}, true);
  const Tensor table = ops::clip(ops::round((totals - darkest) * 255 / ops::maximum(all - darkest, 1)), 0, 255);
  const Tensor spread =
      ops::where(ops::equal(all, darkest), channels, ops::takeAlongAxis(table, binOf(channels / 255 * (bins - 1))));
  return ops::reshape(ops::transpose(spread, {1, 0}), images.shape());
}

}  // namespace

Transformation drawBrightness(const Draw& draw) {
  const auto [black, white] = draw.valueRange();
  const Tensor shift = draw.forEach(draw.bounds("factor", -1)) * (white - black);
  return clipped(draw, [=](const Tensor& images) { return images + shift; });
}

Transformation drawContrast(const Draw& draw) {
  const auto [lower, upper] = draw.bounds("factor", 0);
  const Tensor factor = draw.forEach({1 - std::max(lower, 0.0F), 1 + upper});
  return clipped(draw, [=](const Tensor& images) {
    const Tensor mean = ops::mean(images, {1, 2}, true);
    return (images - mean) * factor + mean;
  });
}

Transformation drawSaturation(const Draw& draw) {
  const Tensor share = draw.forEach(draw.bounds("factor", -1));
  const Transformation scale =
      clipped(draw, [=](const Tensor& saturation) { return saturation * (share / (1 - share + 1e-7F)); });
  return [=](const Tensor& images) { return changeHsv(images, 1, scale); };
}

Transformation drawHue(const Draw& draw) {
  const Tensor sign = ops::where(ops::greater(draw.forEach(), 0.5F), -1, 1);
  const Tensor turn = sign * draw.forEach(draw.bounds("factor", 0)) / 2;
  return [=, range = draw.valueRange()](const Tensor& images) {
    const Tensor turned =
        changeHsv(convertRange(images, range, {0, 1}), 0, [&](const Tensor& hue) { return ops::mod(hue + turn, 1); });
    return convertRange(ops::clip(turned, 0, 1), {0, 1}, range);
  };
}

Transformation drawDegeneration(const Draw& draw) {
  const Tensor share = draw.forEach(draw.bounds("factor", -1));
  return clipped(draw, [=](const Tensor& images) { return images + share * (rgbToGrayscale(images) - images); });
}

Transformation drawGrayscale(const Draw& draw) {
  const Tensor chosen = ops::less(draw.forEach(), draw.options.get("factor", 0.5F));
  return [=](const Tensor& images) { return ops::where(chosen, rgbToGrayscale(images), images); };
}

Transformation drawInversion(const Draw& draw) {
  return [chosen = draw.chosenImages(), white = draw.valueRange()[1]](const Tensor& images) {
    return ops::where(chosen, white - images, images);
  };
}

Transformation drawPosterization(const Draw& draw) {
  const Draw::Bounds bounds = draw.bounds("factor", 1);
  const Tensor bits = bounds.first == bounds.second ? Tensor::full({}, bounds.first) : ops::floor(draw.forEach(bounds));
  const Tensor step = ops::round(ops::power(2.0F, 8 - bits));
  return onBytes(draw, [=](const Tensor& images) { return ops::floor(ops::clip(images, 0, 255) / step) * step; });
}

Transformation drawSolarization(const Draw& draw) {
  const auto level = [&](std::string_view key) {
    const auto [lower, upper] = draw.bounds(key, 0, 0);
    return draw.forEach({lower, upper * 255});
  };
  const Tensor addition = level("addition_factor");
  return onBytes(draw, [addition, threshold = level("threshold_factor")](const Tensor& images) {
    const Tensor brighter = ops::clip(images + addition, 0, 255);
    return ops::where(ops::less(brighter, threshold), brighter, 255 - brighter);
  });
}

Transformation drawSharpness(const Draw& draw) {
  const Tensor smoothing = 1 - 2 * draw.forEach(draw.bounds("factor", 0));
  return clipped(draw, [=](const Tensor& images) {
    const Tensor ones = Tensor::full({3}, 1);
    return images + smoothing * ((blur(images, ones, ones) + 4 * images) / 13 - images);
  });
}

Transformation drawBlur(const Draw& draw) {
  const Tensor chosen = draw.chosenImages();
  const Tensors sigmas = ops::split(draw.between(draw.bounds("sigma", 0, 1), {2}) + 1e-6F, 2);
  const ConfigValue given = draw.options.get<ConfigValue>("kernel_size", 3);
  const std::vector<int> sizes =
      (given.isList() ? Sizes(given.as<std::vector<int>>()) : Sizes(given.as<int>())).expand(2, "kernel_size");
  const Tensor across = gaussianWeights(sizes[0], sigmas[0], sizes[0]);
  const Tensor down = gaussianWeights(sizes[1], sigmas[1], sizes[1]);
  return clipped(draw, [=](const Tensor& images) { return ops::where(chosen, blur(images, across, down), images); });
}

Transformation drawEqualization(const Draw& draw) {
  const int bins = checkPositive(draw.options.get("bins", 256), "bins");
  return onBytes(draw, [bins](const Tensor& images) { return equalize(images, bins); });
}

}  // namespace lamina::detail
