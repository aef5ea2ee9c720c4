#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

#include <initializer_list>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// One number for all channels, or one for each.
class PerChannel {
 public:
  PerChannel(double all) : values_{static_cast<float>(all)} {}
  PerChannel(std::initializer_list<float> each) : values_(each) {}
  PerChannel(std::vector<float> each) : values_(std::move(each)) {}

  const std::vector<float>& values() const { return values_; }

 private:
  std::vector<float> values_;
};

struct RescalingOptions {
  PerChannel offset = 0;
  std::string name{};
};

/// x * scale + offset, as float32. Lists of values apply along the last axis.
class Rescaling final : public LayerOf<Rescaling, detail::UnaryLayer> {
 public:
  explicit Rescaling(PerChannel scale, const RescalingOptions& options = {})
      : LayerOf(options.name), scale_(std::move(scale)), offset_(options.offset) {}
  std::string className() const override { return "Rescaling"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return !hasOldMaskRules(); }

  PerChannel scale_;
  PerChannel offset_;
};

struct NormalizationOptions {
  Sizes axis = -1;                   ///< The axes that keep their own statistics. It may be empty
  std::optional<PerChannel> mean{};  ///< Without this and the variance, they are the weights "mean" and "variance"
  std::optional<PerChannel> variance{};
  bool invert = false;
  std::string name{};
};

/// (x - mean) / sqrt(variance) with fixed statistics, or with `invert` the reverse.
class Normalization final : public LayerOf<Normalization, detail::UnaryLayer> {
 public:
  explicit Normalization(const NormalizationOptions& options = {});
  std::string className() const override { return "Normalization"; }
  /// Sets the weights to the statistics of `data`, which is a batch of inputs.
  void adapt(const Tensor& data);

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return !hasOldMaskRules(); }

  Sizes axes_;
  ConfigValue mean_;
  ConfigValue variance_;
  bool invert_;
};

/// Applies layers in turn. Unlike a Sequential model, it is not tied to one input shape.
class Pipeline final : public LayerOf<Pipeline, detail::UnaryLayer> {
 public:
  explicit Pipeline(std::initializer_list<AnyLayer> layers, const LayerOptions& options = {});
  explicit Pipeline(Layers layers, const LayerOptions& options = {});

  std::string className() const override { return "Pipeline"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  Layers layers_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
