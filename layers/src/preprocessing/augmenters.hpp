// What the augmentations that lamina applies do to a batch of channels-last images. Their options have Keras' names.
#pragma once

#include <lamina/layers/context.hpp>

namespace lamina::detail {

using Augmenter = Tensor (*)(const Tensor& images, const Config& options, Context& context);

Tensor flipAtRandom(const Tensor& images, const Config& options, Context& context);
Tensor rotateAtRandom(const Tensor& images, const Config& options, Context& context);
Tensor zoomAtRandom(const Tensor& images, const Config& options, Context& context);
Tensor translateAtRandom(const Tensor& images, const Config& options, Context& context);
Tensor cropAtRandom(const Tensor& images, const Config& options, Context& context);
Tensor changeContrastAtRandom(const Tensor& images, const Config& options, Context& context);
Tensor changeBrightnessAtRandom(const Tensor& images, const Config& options, Context& context);

/// What RandomCrop does without chance: it cuts from the corner of the largest middle part with its proportions.
Tensor cropAtAspectCorner(const Tensor& images, int height, int width);

}  // namespace lamina::detail
