// Activations as layers. All keep their input's shape, except `Activation("glu")`, which halves the last axis.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/activation_function.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

namespace detail {

class ActivationLayer : public UnaryLayer {
 public:
  bool hasActivation() const override { return true; }

 protected:
  using UnaryLayer::UnaryLayer;

 private:
  bool keepsMask() const override { return true; }
};

}  // namespace detail

/// Any activation, by name.
class Activation final : public LayerOf<Activation, detail::UnaryLayer> {
 public:
  explicit Activation(ActivationFunction function, const LayerOptions& options = {})
      : LayerOf(options.name), function_(std::move(function)) {}
  std::string className() const override { return "Activation"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& /*context*/) const override { return x; }
  const ActivationFunction* activation() const override { return &function_; }
  bool keepsMask() const override { return true; }

  ActivationFunction function_;
};

struct ReLUOptions {
  std::optional<float> maxValue{};
  float negativeSlope = 0;
  float threshold = 0;
  std::string name{};
};

/// min(x, maxValue) above the threshold, and negativeSlope * (x - threshold) elsewhere.
class ReLU final : public LayerOf<ReLU, detail::ActivationLayer> {
 public:
  explicit ReLU(const ReLUOptions& options = {});
  std::string className() const override { return "ReLU"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  ReLUOptions options_;
};

struct LeakyReLUOptions {
  float negativeSlope = 0.3F;
  std::string name{};
};

/// x where it is positive, and negativeSlope * x elsewhere.
class LeakyReLU final : public LayerOf<LeakyReLU, detail::ActivationLayer> {
 public:
  explicit LeakyReLU(const LeakyReLUOptions& options = {}) : LayerOf(options.name), slope_(options.negativeSlope) {}
  std::string className() const override { return "LeakyReLU"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float slope_;
};

struct PReLUOptions {
  Initializer alphaInitializer = "zeros";
  Regularizer alphaRegularizer{};
  Constraint alphaConstraint{};
  Sizes sharedAxes{};
  bool trainable = true;
  std::string name{};
};

/// A LeakyReLU that learns a slope for each element of a sample, or one along each of `sharedAxes`.
class PReLU final : public LayerOf<PReLU, detail::ActivationLayer> {
 public:
  explicit PReLU(const PReLUOptions& options = {}) : LayerOf(options.name, options.trainable), options_(options) {}
  std::string className() const override { return "PReLU"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  Shape slopeShape(const Shape& input) const;

  PReLUOptions options_;
};

struct ELUOptions {
  float alpha = 1;
  std::string name{};
};

/// x where it is positive, and alpha * (exp(x) - 1) elsewhere.
class ELU final : public LayerOf<ELU, detail::ActivationLayer> {
 public:
  explicit ELU(const ELUOptions& options = {}) : LayerOf(options.name), alpha_(options.alpha) {}
  std::string className() const override { return "ELU"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float alpha_;
};

struct ThresholdedReLUOptions {
  float theta = 1;
  std::string name{};
};

/// x where it exceeds theta, and 0 elsewhere. From Keras 2.
class ThresholdedReLU final : public LayerOf<ThresholdedReLU, detail::ActivationLayer> {
 public:
  explicit ThresholdedReLU(const ThresholdedReLUOptions& options = {}) : LayerOf(options.name), theta_(options.theta) {}
  std::string className() const override { return "ThresholdedReLU"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float theta_;
};

struct SoftmaxOptions {
  Sizes axis = -1;
  std::string name{};
};

/// Softmax over one axis, or over several together. Masked elements get 0.
class Softmax final : public LayerOf<Softmax, detail::ActivationLayer> {
 public:
  explicit Softmax(const SoftmaxOptions& options = {}) : LayerOf(options.name), axes_(options.axis) {}
  std::string className() const override { return "Softmax"; }

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  Sizes axes_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
