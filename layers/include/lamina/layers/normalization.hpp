// Normalization layers. All but the last keep their input's shape.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct BatchNormalizationOptions {
  Sizes axis = -1;  ///< The axes that keep their own statistics. The batch axis is 0
  float momentum = 0.99F;
  float epsilon = 1e-3F;
  bool center = true;
  bool scale = true;
  Initializer betaInitializer = "zeros";
  Initializer gammaInitializer = "ones";
  Initializer movingMeanInitializer = "zeros";
  Initializer movingVarianceInitializer = "ones";
  Regularizer betaRegularizer{};
  Regularizer gammaRegularizer{};
  Constraint betaConstraint{};
  Constraint gammaConstraint{};
  bool trainable = true;
  std::string name{};
  bool renorm = false;  ///< Corrects for batches that are small or unlike each other
  Config renormClipping{};
  float renormMomentum = 0.99F;
};

/// gamma * (x - mean) / sqrt(variance + epsilon) + beta. It uses the batch's statistics while it trains, and otherwise
/// their moving averages.
class BatchNormalization final : public LayerOf<BatchNormalization, detail::UnaryLayer> {
 public:
  explicit BatchNormalization(const BatchNormalizationOptions& options = {})
      : LayerOf(options.name, options.trainable), options_(options) {}
  std::string className() const override { return "BatchNormalization"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }
  Shape weightShape(const Shape& input) const;

  /// Keras 1 could also use the batch's statistics at all times, or each sample's.
  enum class Statistics : std::uint8_t { Moving, OfSample, OfBatch };

  BatchNormalizationOptions options_;
  Statistics statistics_ = Statistics::Moving;
};

struct LayerNormalizationOptions {
  Sizes axis = -1;
  float epsilon = 1e-3F;
  bool center = true;
  bool scale = true;
  Initializer betaInitializer = "zeros";
  Initializer gammaInitializer = "ones";
  Regularizer betaRegularizer{};
  Regularizer gammaRegularizer{};
  Constraint betaConstraint{};
  Constraint gammaConstraint{};
  bool rmsScaling = false;  ///< Only divides by the standard deviation, and scales
  bool trainable = true;
  std::string name{};
};

/// Gives each sample a mean of 0 and a variance of 1 along `axis`, and then a learned scale and offset.
class LayerNormalization final : public LayerOf<LayerNormalization, detail::UnaryLayer> {
 public:
  explicit LayerNormalization(const LayerNormalizationOptions& options = {})
      : LayerOf(options.name, options.trainable), options_(options) {}
  std::string className() const override { return "LayerNormalization"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }

  LayerNormalizationOptions options_;
};

struct GroupNormalizationOptions {
  int groups = 32;  ///< -1 gives each channel its own
  int axis = -1;
  float epsilon = 1e-3F;
  bool center = true;
  bool scale = true;
  Initializer betaInitializer = "zeros";
  Initializer gammaInitializer = "ones";
  Regularizer betaRegularizer{};
  Regularizer gammaRegularizer{};
  Constraint betaConstraint{};
  Constraint gammaConstraint{};
  bool trainable = true;
  std::string name{};
};

/// Normalizes each group of a sample's channels, over all its positions.
class GroupNormalization final : public LayerOf<GroupNormalization, detail::UnaryLayer> {
 public:
  explicit GroupNormalization(const GroupNormalizationOptions& options = {})
      : LayerOf(options.name, options.trainable), options_(options) {}
  std::string className() const override { return "GroupNormalization"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }

  GroupNormalizationOptions options_;
};

struct RMSNormalizationOptions {
  Sizes axis = -1;
  float epsilon = 1e-6F;
  bool trainable = true;
  std::string name{};
};

/// Divides by the root mean square along `axis`, and multiplies by a learned scale.
class RMSNormalization final : public LayerOf<RMSNormalization, detail::UnaryLayer> {
 public:
  explicit RMSNormalization(const RMSNormalizationOptions& options = {})
      : LayerOf(options.name, options.trainable), options_(options) {}
  std::string className() const override { return "RMSNormalization"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  RMSNormalizationOptions options_;
};

struct UnitNormalizationOptions {
  Sizes axis = -1;
  std::string name{};
};

/// Divides by the length along `axis`.
class UnitNormalization final : public LayerOf<UnitNormalization, detail::UnaryLayer> {
 public:
  explicit UnitNormalization(const UnitNormalizationOptions& options = {})
      : LayerOf(options.name), axes_(options.axis) {}
  std::string className() const override { return "UnitNormalization"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;
  bool keepsMask() const override { return true; }

  Sizes axes_;
};

struct SpectralNormalizationOptions {
  int powerIterations = 1;
  bool trainable = true;
  std::string name{};
};

/// Runs a layer whose kernel, at each step of training, is first divided by its largest singular value.
class SpectralNormalization final : public LayerOf<SpectralNormalization, detail::UnaryLayer> {
 public:
  explicit SpectralNormalization(const Layer& layer, const SpectralNormalizationOptions& options = {});

  std::string className() const override { return "SpectralNormalization"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  LayerPtr layer_;
  int iterations_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
