// Layers that change a batch of images at random during training, and otherwise give it back as float32.
#pragma once

#include <lamina/layers/images.hpp>

#include <cstdint>
#include <optional>
#include <string>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// How strong a change may be: one number, which most layers take as (-factor, factor), or a lower and an upper bound.
class Factor {
 public:
  Factor(double size) : value_(static_cast<float>(size)) {}
  Factor(float lower, float upper) : value_(std::vector{lower, upper}) {}

  const ConfigValue& value() const { return value_; }

 private:
  ConfigValue value_;
};

namespace detail {

/// Its options are kept as Keras saves them.
class Augmentation : public ImageLayer {
 public:
  std::string className() const override { return className_; }

 protected:
  /// Where it does not know an option in `given`, it throws ValueError.
  Augmentation(std::string className, const Config& given, DataFormat dataFormat, std::string name);

 private:
  void describe(Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  Tensor transformImages(const Tensor& images, Context& context) const override;

  std::string className_;
  Config options_;
};

}  // namespace detail

/// Horizontal swaps left and right.
enum class FlipMode : std::uint8_t { HorizontalAndVertical, Horizontal, Vertical };

struct RandomFlipOptions {
  FlipMode mode = FlipMode::HorizontalAndVertical;
  std::optional<std::int64_t> seed{};
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

/// Mirrors half of the images.
class RandomFlip final : public LayerOf<RandomFlip, detail::Augmentation> {
 public:
  explicit RandomFlip(const RandomFlipOptions& options = {});
};

/// What comes into view from beyond an image's edge.
enum class FillMode : std::uint8_t { Reflect, Wrap, Constant, Nearest };

struct WarpOptions {
  FillMode fillMode = FillMode::Reflect;
  Interpolation interpolation = Interpolation::Bilinear;  ///< Or Nearest
  std::optional<std::int64_t> seed{};
  float fillValue = 0;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

/// Turns each image about its centre. The factor is a share of a whole turn.
class RandomRotation final : public LayerOf<RandomRotation, detail::Augmentation> {
 public:
  explicit RandomRotation(const Factor& factor, const WarpOptions& options = {});
};

struct RandomZoomOptions {
  std::optional<Factor> widthFactor{};  ///< Without it, images keep their proportions
  FillMode fillMode = FillMode::Reflect;
  Interpolation interpolation = Interpolation::Bilinear;
  std::optional<std::int64_t> seed{};
  float fillValue = 0;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

/// A positive factor zooms out.
class RandomZoom final : public LayerOf<RandomZoom, detail::Augmentation> {
 public:
  explicit RandomZoom(const Factor& heightFactor, const RandomZoomOptions& options = {});
};

/// Shifts each image down and to the right, by shares of its size.
class RandomTranslation final : public LayerOf<RandomTranslation, detail::Augmentation> {
 public:
  RandomTranslation(const Factor& heightFactor, const Factor& widthFactor, const WarpOptions& options = {});
};

struct RandomCropOptions {
  std::optional<std::int64_t> seed{};
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
  bool resizesAtInference = false;  ///< As Keras did until 3.5, so that the output has one size in both modes
};

/// Cuts the same part out of all the images of a batch.
class RandomCrop final : public LayerOf<RandomCrop, detail::Augmentation> {
 public:
  RandomCrop(int height, int width, const RandomCropOptions& options = {});
};

struct IntensityOptions {
  ValueRange valueRange{0, 255};
  std::optional<std::int64_t> seed{};
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

/// Multiplies each channel's distance from its mean by a number from 1 - lower to 1 + upper. One factor is the upper.
class RandomContrast final : public LayerOf<RandomContrast, detail::Augmentation> {
 public:
  explicit RandomContrast(const Factor& factor, const IntensityOptions& options = {});
};

/// Adds a share of the value range to each image.
class RandomBrightness final : public LayerOf<RandomBrightness, detail::Augmentation> {
 public:
  explicit RandomBrightness(const Factor& factor, const IntensityOptions& options = {});
};

namespace detail {

enum class KeptAugmentation : std::uint8_t {
  AugMix,
  CutMix,
  Equalization,
  MaxNumBoundingBoxes,
  MixUp,
  RandAugment,
  RandomColorDegeneration,
  RandomColorJitter,
  RandomElasticTransform,
  RandomErasing,
  RandomGaussianBlur,
  RandomGrayscale,
  RandomHeight,
  RandomHue,
  RandomInvert,
  RandomPerspective,
  RandomPosterization,
  RandomSaturation,
  RandomSharpness,
  RandomShear,
  RandomWidth,
  Solarization
};

std::string classNameOf(KeptAugmentation kind);

}  // namespace detail

/// The other augmentations take `arguments` under Keras' names, with its defaults: `RandomHue({{"factor", 0.2}})`.
/// They change images alone, so CutMix and MixUp leave the labels as they are, as they do inside a Keras model.
template <detail::KeptAugmentation Kind>
class AugmentationOf final : public LayerOf<AugmentationOf<Kind>, detail::Augmentation> {
 public:
  explicit AugmentationOf(const Config& arguments = {}, const DataFormatOptions& options = {})
      : AugmentationOf::LayerOf(classNameOf(Kind), arguments, options.dataFormat, options.name) {}
};

using AugMix = AugmentationOf<detail::KeptAugmentation::AugMix>;
using CutMix = AugmentationOf<detail::KeptAugmentation::CutMix>;
using Equalization = AugmentationOf<detail::KeptAugmentation::Equalization>;
using MaxNumBoundingBoxes = AugmentationOf<detail::KeptAugmentation::MaxNumBoundingBoxes>;
using MixUp = AugmentationOf<detail::KeptAugmentation::MixUp>;
using RandAugment = AugmentationOf<detail::KeptAugmentation::RandAugment>;
using RandomColorDegeneration = AugmentationOf<detail::KeptAugmentation::RandomColorDegeneration>;
using RandomColorJitter = AugmentationOf<detail::KeptAugmentation::RandomColorJitter>;
using RandomElasticTransform = AugmentationOf<detail::KeptAugmentation::RandomElasticTransform>;
using RandomErasing = AugmentationOf<detail::KeptAugmentation::RandomErasing>;
using RandomGaussianBlur = AugmentationOf<detail::KeptAugmentation::RandomGaussianBlur>;
using RandomGrayscale = AugmentationOf<detail::KeptAugmentation::RandomGrayscale>;
using RandomHeight = AugmentationOf<detail::KeptAugmentation::RandomHeight>;
using RandomHue = AugmentationOf<detail::KeptAugmentation::RandomHue>;
using RandomInvert = AugmentationOf<detail::KeptAugmentation::RandomInvert>;
using RandomPerspective = AugmentationOf<detail::KeptAugmentation::RandomPerspective>;
using RandomPosterization = AugmentationOf<detail::KeptAugmentation::RandomPosterization>;
using RandomSaturation = AugmentationOf<detail::KeptAugmentation::RandomSaturation>;
using RandomSharpness = AugmentationOf<detail::KeptAugmentation::RandomSharpness>;
using RandomShear = AugmentationOf<detail::KeptAugmentation::RandomShear>;
using RandomWidth = AugmentationOf<detail::KeptAugmentation::RandomWidth>;
using Solarization = AugmentationOf<detail::KeptAugmentation::Solarization>;

}  // namespace lamina
LAMINA_END_PUBLIC
