// Augmentations that mix images, or other augmentations.
#include "core/fail.hpp"
#include "layers/tensor_config.hpp"
#include "preprocessing/augmenters.hpp"
#include "preprocessing/intensity.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

using Transformations = std::vector<Transformation>;

/// True inside a box at a random place in each image, whose sides are these shares of the image's.
Tensor drawBoxes(const Draw& draw, const Tensor& widthShare, const Tensor& heightShare) {
  const auto within = [&](const Tensor& share, const Shape& line) {
    const std::int64_t size = line.elementCount();
    const Tensor length = ops::reshape(share, {-1, 1, 1, 1}) * size;
    const Tensor start = draw.forEach() * (size - length);
    const Tensor positions = ops::reshape(ops::arange(size), line);
    return ops::logicalAnd(ops::greaterEqual(positions, start), ops::less(positions, start + length));
  };
  const Tensor columns = within(widthShare, {draw.images[2], 1});
  return ops::logicalAnd(columns, within(heightShare, {draw.images[1], 1, 1}));
}

int countOption(const Draw& draw, std::string_view key, int fallback) {
  constexpr int most = 32;
  const int count = draw.options.get(key, fallback);
  if (count < 0 || count > most) fail<ValueError>("{} must be from 0 to {}, but got {}", key, most, count);
  return count;
}

/// What RandAugment and AugMix choose among, in the order of the former.
Transformations drawRepertoire(const Draw& draw, float usualFactor, bool changesColors) {
  const auto [lower, upper] = draw.bounds("factor", 0, usualFactor);
  Config strengths;
  for (const char* key :
       {"factor", "x_factor", "y_factor", "height_factor", "width_factor", "addition_factor", "threshold_factor"}) {
    strengths.set(key, std::vector{lower, upper});
  }
  const Draw inner = draw.with(strengths);
  std::vector<Augmenter> first{drawShear, drawTranslation, drawRotation};
  if (changesColors) first.insert(first.end(), {drawBrightness, drawDegeneration, drawContrast, drawSharpness});
  Transformations all;
  for (const Augmenter augmenter : first) all.push_back(augmenter(inner));
  all.push_back(drawPosterization(inner.with({{"factor", std::max(1, static_cast<int>(8 * std::min(upper, 1.0F)))}})));
  all.push_back(drawSolarization(inner));
  all.emplace_back([range = draw.valueRange()](const Tensor& images) { return stretchContrast(images, range); });
  all.push_back(drawEqualization(inner));
  return all;
}

/// A graph cannot branch, so all are computed. A `choice` past the last changes nothing.
Tensor applyOneOf(const Transformations& all, const Tensor& choice, const Tensor& images) {
  Tensor result = images;
  for (std::size_t index = 0; index < all.size(); ++index)
    result = ops::where(ops::equal(choice, index), all[index](images), result);
  return result;
}

Transformation inTurn(const Transformations& steps) {
  return [steps](Tensor images) {
    for (const Transformation& step : steps) images = step(images);
    return images;
  };
}

}  // namespace

Transformation drawErasing(const Draw& draw) {
  const Tensor areas = draw.between(draw.bounds("scale", 0, std::vector{0.02, 0.33}), {draw.images[0], 2});
  const Tensors sides = ops::split(ops::sqrt(areas), 2, 1);
  const Tensor boxes = drawBoxes(draw, sides[0], sides[1]);
  const Tensor erased = ops::logicalAnd(boxes, draw.chosenImages());
  const ConfigValue given = draw.options.get<ConfigValue>("fill_value", {});
  const Tensor filler = given.isNull() ? draw.chance->normal(draw.images) * draw.valueRange()[1]
                                       : tensorFromConfig(given, DType::Float32);
  return [erased, filler = clipTo(filler, draw.valueRange())](const Tensor& images) {
    return ops::where(erased, filler, images);
  };
}

Transformation drawCutMix(const Draw& draw) {
  const Tensor alpha = draw.between(draw.bounds("factor", 0, 1), {}) + 1e-6F;
  const Tensor side = ops::sqrt(1 - draw.chance->beta({draw.images[0]}, alpha));
  const Tensor boxes = drawBoxes(draw, side, side);
  return [boxes, others = draw.chance->permutation(draw.images[0])](const Tensor& images) {
    return ops::where(boxes, ops::take(images, others), images);
  };
}

Transformation drawMixUp(const Draw& draw) {
  const Tensor others = draw.chance->permutation(draw.images[0]);
  const Tensor own = draw.chance->beta({draw.images[0], 1, 1, 1}, Tensor::full({}, draw.options.get("alpha", 0.2F)));
  return [=](const Tensor& images) { return own * images + (1 - own) * ops::take(images, others); };
}

Transformation drawColorJitter(const Draw& draw) {
  Transformations steps;
  for (const auto& [key, augmenter] : {std::pair<std::string_view, Augmenter>("brightness_factor", drawBrightness),
                                       {"contrast_factor", drawContrast},
                                       {"saturation_factor", drawSaturation},
                                       {"hue_factor", drawHue}}) {
    const ConfigValue factor = draw.options.get<ConfigValue>(key, {});
    if (!factor.isNull()) steps.push_back(augmenter(draw.with({{"factor", factor}})));
  }
  return inTurn(steps);
}

Transformation drawRandAugment(const Draw& draw) {
  const Tensor shares = draw.chance->uniform({countOption(draw, "num_ops", 2)});
  return [shares, all = drawRepertoire(draw, 0.5F, true)](Tensor images) {
    const Tensor choices = ops::floor(shares * all.size());
    for (std::int64_t step = 0; step < choices.shape()[0].value(); ++step) {
      images = applyOneOf(all, ops::slice(choices, {{step, step + 1}}), images);
    }
    return images;
  };
}

Transformation drawAugMix(const Draw& draw) {
  const Tensor alpha = Tensor::full({}, draw.options.get("alpha", 1.0F));
  Transformations chains(countOption(draw, "num_chains", 3));
  const Tensor shares = draw.chance->dirichlet(chains.size(), alpha);
  const Tensor own = draw.chance->beta({}, alpha);
  for (Transformation& chain : chains) {
    Transformations steps(countOption(draw, "chain_depth", 3));
    for (Transformation& step : steps) {
      const Transformations all = drawRepertoire(draw, 0.3F, draw.options.get("all_ops", true));
      const Tensor choice = ops::floor(draw.chance->uniform({}) * (all.size() + 1));
      step = [=](const Tensor& images) { return applyOneOf(all, choice, images); };
    }
    chain = inTurn(steps);
  }
  return [=, range = draw.valueRange()](const Tensor& images) {
    Tensor mixed = own * images;
    for (std::int64_t index = 0; index < std::ssize(chains); ++index) {
      mixed = mixed + (1 - own) * ops::slice(shares, {{index, index + 1}}) * chains[index](images);
    }
    return clipTo(mixed, range);
  };
}

}  // namespace lamina::detail
