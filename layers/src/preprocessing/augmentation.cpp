#include <lamina/layers/augmentation.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "preprocessing/augmenters.hpp"
#include "preprocessing/framing.hpp"

#include <algorithm>
#include <ranges>

namespace lamina {

using namespace detail;

namespace {

struct Kind {
  std::string_view className;
  std::string_view options;  ///< Separated by spaces
  Augmenter augment = nullptr;
  std::array<std::string_view, 2> required{};  ///< Those that a file must have

  bool takes(std::string_view key) const {
    return key == "seed" || key == "bounding_box_format" ||
           std::ranges::any_of(std::views::split(options, ' '),
                               [key](auto word) { return std::ranges::equal(word, key); });
  }
};

// The first are in the order of KeptAugmentation.
constexpr std::array keptKinds = std::to_array<Kind>({
    {"AugMix", "value_range num_chains chain_depth factor alpha all_ops interpolation", drawAugMix},
    {"CutMix", "factor", drawCutMix},
    {"Equalization", "value_range bins", drawEqualization},
    {"MaxNumBoundingBoxes", "max_number fill_value", [](const Draw&) -> Transformation { return std::identity(); }},
    {"MixUp", "alpha", drawMixUp},
    {"RandAugment", "value_range num_ops factor interpolation", drawRandAugment},
    {"RandomColorDegeneration", "factor value_range", drawDegeneration},
    {"RandomColorJitter", "value_range brightness_factor contrast_factor saturation_factor hue_factor",
     drawColorJitter},
    {"RandomElasticTransform", "factor scale interpolation fill_mode fill_value value_range", drawElasticDistortion},
    {"RandomErasing", "factor scale fill_value value_range", drawErasing},
    {"RandomGaussianBlur", "factor kernel_size sigma value_range", drawBlur},
    {"RandomGrayscale", "factor", drawGrayscale},
    {"RandomHeight", "factor interpolation", drawHeightStretch},
    {"RandomHue", "factor value_range", drawHue},
    {"RandomInvert", "factor value_range", drawInversion},
    {"RandomPerspective", "factor scale interpolation fill_value", drawPerspective},
    {"RandomPosterization", "factor value_range", drawPosterization},
    {"RandomSaturation", "factor value_range", drawSaturation},
    {"RandomSharpness", "factor value_range", drawSharpness},
    {"RandomShear", "x_factor y_factor interpolation fill_mode fill_value", drawShear},
    {"RandomWidth", "factor interpolation", drawWidthStretch},
    {"Solarization", "addition_factor threshold_factor value_range", drawSolarization},
    {"RandomFlip", "mode", drawFlip},
    {"RandomRotation", "factor fill_mode interpolation fill_value", drawRotation, {"factor"}},
    {"RandomZoom", "height_factor width_factor fill_mode interpolation fill_value", drawZoom, {"height_factor"}},
    {"RandomTranslation",
     "height_factor width_factor fill_mode interpolation fill_value",
     drawTranslation,
     {"height_factor", "width_factor"}},
    {"RandomCrop", "height width at_inference", drawCrop, {"height", "width"}},
    {"RandomContrast", "factor value_range", drawContrast, {"factor"}},
    {"RandomBrightness", "factor value_range", drawBrightness, {"factor"}},
});

const Kind& kindOf(std::string_view className) { return *std::ranges::find(keptKinds, className, &Kind::className); }

template <class Options>
Config warpConfig(Config factors, const Options& options) {
  constexpr std::array fillModes{"reflect", "wrap", "constant", "nearest"};
  factors.set("fill_mode", fillModes.at(static_cast<std::size_t>(options.fillMode)));
  factors.set("interpolation", toString(options.interpolation));
  factors.set("fill_value", options.fillValue);
  factors.set("seed", options.seed);
  return factors;
}

Config intensityConfig(const Factor& factor, const IntensityOptions& options) {
  return {{"factor", factor.value()},
          {"value_range", std::vector{options.valueRange[0], options.valueRange[1]}},
          {"seed", options.seed}};
}

Config cropConfig(int height, int width, const RandomCropOptions& options) {
  Config config{
      {"height", checkPositive(height, "height")}, {"width", checkPositive(width, "width")}, {"seed", options.seed}};
  if (options.resizesAtInference) config.set("at_inference", "resize");
  return config;
}

}  // namespace

std::string detail::classNameOf(KeptAugmentation kind) {
  return std::string(keptKinds.at(static_cast<std::size_t>(kind)).className);
}

Augmenter detail::augmenterOf(std::string_view className) { return kindOf(className).augment; }

Augmentation::Augmentation(std::string className, const Config& given, DataFormat dataFormat, std::string name)
    : ImageLayer(dataFormat, std::move(name)), className_(std::move(className)), options_(given) {
  for (const auto& [key, value] : given) {
    if (!kindOf(className_).takes(key)) fail<ValueError>("{} has no option {}", className_, quote(key));
  }
}

void Augmentation::describe(Fields& fields) {
  for (const std::string_view key : kindOf(className_).required) {
    if (!key.empty()) fields.require(key);
  }
  fields.verbatim(options_, [this](std::string_view key) { return kindOf(className_).takes(key); });
  ImageLayer::describe(fields);
}

Tensor Augmentation::transform(const Tensor& x, Context& context) const {
  const bool acts = context.training() || options_.contains("at_inference");
  return acts ? ImageLayer::transform(x, context) : ops::cast(x, DType::Float32);
}

Tensor Augmentation::transformImages(const Tensor& images, Context& context) const {
  if (!context.training()) {
    const int height = checkPositive(options_.get<int>("height"), "height");
    const int width = checkPositive(options_.get<int>("width"), "width");
    if (options_.at("at_inference") == "crop") return cropAtAspectCorner(images, height, width);
    return ops::resize(cropToAspect(images, height, width), {height, width});
  }
  const Augmenter augmenter = augmenterOf(className_);
  if (!images.shape().isKnown() && augmenter != drawCrop) return images;
  ChanceOfCall chance(context, options_.get<std::optional<std::int64_t>>("seed", {}));
  return augmenter({images.shape(), options_, &chance})(images);
}

RandomFlip::RandomFlip(const RandomFlipOptions& options)
    : LayerOf("RandomFlip",
              {{"mode", std::array{"horizontal_and_vertical", "horizontal", "vertical"}.at(
                            static_cast<std::size_t>(options.mode))},
               {"seed", options.seed}},
              options.dataFormat, options.name) {}

RandomRotation::RandomRotation(const Factor& factor, const WarpOptions& options)
    : LayerOf("RandomRotation", warpConfig({{"factor", factor.value()}}, options), options.dataFormat, options.name) {}

RandomZoom::RandomZoom(const Factor& heightFactor, const RandomZoomOptions& options)
    : LayerOf("RandomZoom",
              warpConfig({{"height_factor", heightFactor.value()},
                          {"width_factor", options.widthFactor ? options.widthFactor->value() : ConfigValue()}},
                         options),
              options.dataFormat, options.name) {}

RandomTranslation::RandomTranslation(const Factor& heightFactor, const Factor& widthFactor, const WarpOptions& options)
    : LayerOf("RandomTranslation",
              warpConfig({{"height_factor", heightFactor.value()}, {"width_factor", widthFactor.value()}}, options),
              options.dataFormat, options.name) {}

RandomCrop::RandomCrop(int height, int width, const RandomCropOptions& options)
    : LayerOf("RandomCrop", cropConfig(height, width, options), options.dataFormat, options.name) {}

RandomContrast::RandomContrast(const Factor& factor, const IntensityOptions& options)
    : LayerOf("RandomContrast", intensityConfig(factor, options), options.dataFormat, options.name) {}

RandomBrightness::RandomBrightness(const Factor& factor, const IntensityOptions& options)
    : LayerOf("RandomBrightness", intensityConfig(factor, options), options.dataFormat, options.name) {}

}  // namespace lamina
