// What each augmentation does to a batch of channels-last images. They draw their numbers in Keras' order.
#pragma once

#include <lamina/core/ops.hpp>
#include <lamina/layers/images.hpp>

#include "preprocessing/chance.hpp"

#include <functional>

namespace lamina::detail {

/// What an augmentation draws from: the shape of the images, its options under Keras' names, and random numbers.
struct Draw {
  using Bounds = std::pair<float, float>;

  /// One number stands for itself and its negative, but for no less than `least`.
  Bounds bounds(std::string_view key, float least, const ConfigValue& fallback = {}) const;
  ValueRange valueRange() const;
  Tensor between(Bounds bounds, const Shape& shape) const;
  /// A number for each image, as (batch, 1, 1, 1).
  Tensor forEach(Bounds bounds = {0, 1}) const { return between(bounds, {images[0], 1, 1, 1}); }
  /// True for each image with a probability that is itself drawn within the "factor".
  Tensor chosenImages() const;
  /// For an augmentation inside this one.
  Draw with(const Config& changes) const;

  Shape images;
  Config options;
  Chance* chance;
};

/// An augmentation whose numbers are drawn.
using Transformation = std::function<Tensor(const Tensor& images)>;
using Augmenter = Transformation (*)(const Draw& draw);

/// That of one of Keras' classes.
Augmenter augmenterOf(std::string_view className);

Transformation drawFlip(const Draw& draw);
Transformation drawRotation(const Draw& draw);
Transformation drawZoom(const Draw& draw);
Transformation drawTranslation(const Draw& draw);
Transformation drawShear(const Draw& draw);
Transformation drawPerspective(const Draw& draw);
Transformation drawElasticDistortion(const Draw& draw);
Transformation drawCrop(const Draw& draw);
Transformation drawHeightStretch(const Draw& draw);
Transformation drawWidthStretch(const Draw& draw);

Transformation drawBrightness(const Draw& draw);
Transformation drawContrast(const Draw& draw);
Transformation drawSaturation(const Draw& draw);
Transformation drawHue(const Draw& draw);
Transformation drawDegeneration(const Draw& draw);
Transformation drawGrayscale(const Draw& draw);
Transformation drawInversion(const Draw& draw);
Transformation drawPosterization(const Draw& draw);
Transformation drawSolarization(const Draw& draw);
Transformation drawSharpness(const Draw& draw);
Transformation drawBlur(const Draw& draw);
Transformation drawEqualization(const Draw& draw);

Transformation drawErasing(const Draw& draw);
Transformation drawCutMix(const Draw& draw);
Transformation drawMixUp(const Draw& draw);
Transformation drawColorJitter(const Draw& draw);
Transformation drawRandAugment(const Draw& draw);
Transformation drawAugMix(const Draw& draw);

Tensor clipTo(const Tensor& images, ValueRange range);
/// With zeros around the images. The weights are those of one row, and of one column.
Tensor blur(const Tensor& images, const Tensor& across, const Tensor& down);
/// `size` weights that sum to 1, with zeros beyond `reach` from the middle.
Tensor gaussianWeights(int size, const Tensor& sigma, const Operand& reach);
/// What RandomCrop does without chance: it cuts from the corner of the largest middle part with its proportions.
Tensor cropAtAspectCorner(const Tensor& images, int height, int width);

}  // namespace lamina::detail
