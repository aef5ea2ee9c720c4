// Normalization layers. All keep their input's shape.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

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

  BatchNormalizationOptions options_;
};

}  // namespace lamina
