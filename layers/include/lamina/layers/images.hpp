// Layers that prepare images. Each takes (batch, height, width, channels), or (batch, channels, height, width).
#pragma once

#include <lamina/layers/padding.hpp>

#include <array>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The lowest and the highest value that a pixel can have.
using ValueRange = std::array<float, 2>;

namespace detail {

/// Works on a batch of images whose channels are last, in float32.
class ImageLayer : public UnaryLayer {
 protected:
  ImageLayer(DataFormat dataFormat, std::string name) : UnaryLayer(std::move(name)), dataFormat_(dataFormat) {}

  void describe(Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

 private:
  virtual Tensor transformImages(const Tensor& images, Context& context) const = 0;

  DataFormat dataFormat_;
};

}  // namespace detail

struct ResizingOptions {
  Interpolation interpolation = Interpolation::Bilinear;
  bool cropToAspectRatio = false;  ///< First cuts out the largest middle part that has the new proportions
  bool padToAspectRatio = false;   ///< First adds `fillValue` on two sides to get them
  float fillValue = 0;
  bool antialias = false;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

/// Interpolates images to one size.
class Resizing final : public LayerOf<Resizing, detail::ImageLayer> {
 public:
  Resizing(int height, int width, const ResizingOptions& options = {});

  std::string className() const override { return "Resizing"; }

 private:
  void describe(detail::Fields& fields) override;
  void validate() const;
  Tensor transformImages(const Tensor& images, Context& context) const override;

  int height_;
  int width_;
  ResizingOptions options_;
};

/// Cuts out the middle. An image that is too small is cropped to the proportions and then enlarged.
class CenterCrop final : public LayerOf<CenterCrop, detail::ImageLayer> {
 public:
  CenterCrop(int height, int width, const DataFormatOptions& options = {});

  std::string className() const override { return "CenterCrop"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transformImages(const Tensor& images, Context& context) const override;

  int height_;
  int width_;
};

struct AutoContrastOptions {
  ValueRange valueRange{0, 255};
  std::string name{};
};

/// Stretches each channel of each image over the whole value range. As in Keras, channels are taken to be last.
class AutoContrast final : public LayerOf<AutoContrast, detail::UnaryLayer> {
 public:
  explicit AutoContrast(const AutoContrastOptions& options = {}) : LayerOf(options.name), range_(options.valueRange) {}

  std::string className() const override { return "AutoContrast"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  ValueRange range_;
};

struct AdaptiveEqualizationOptions {
  ValueRange valueRange{0, 255};
  float clipLimit = 4;
  Sizes tileGridSize = 8;
  DataFormat dataFormat = DataFormat::ChannelsLast;
  std::string name{};
};

/// Equalizes the histogram of each tile of a grid, and blends between the tiles.
class ContrastLimitedAdaptiveHistogramEqualization final
    : public LayerOf<ContrastLimitedAdaptiveHistogramEqualization, detail::ImageLayer> {
 public:
  explicit ContrastLimitedAdaptiveHistogramEqualization(const AdaptiveEqualizationOptions& options = {});

  std::string className() const override { return "ContrastLimitedAdaptiveHistogramEqualization"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transformImages(const Tensor& images, Context& context) const override;

  AdaptiveEqualizationOptions options_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
