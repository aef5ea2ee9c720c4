// Layers from Keras 1. Keras 3 lacks them, so they are saved as standard layers that compute the same.
#pragma once

#include <lamina/layers/activations.hpp>
#include <lamina/layers/core.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// For (batch, features): t * dense(x) + (1 - t) * x, where the gate t is the sigmoid of a second Dense layer.
class Highway final : public LayerOf<Highway, detail::UnaryLayer> {
 public:
  explicit Highway(const DenseOptions& options = {}) : LayerOf(options.name, options.trainable), options_(options) {}

  std::string className() const override { return "Highway"; }
  bool hasActivation() const override { return true; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  DenseOptions options_;
};

/// For (batch, features): the largest result of `pieces` Dense layers.
class MaxoutDense final : public LayerOf<MaxoutDense, detail::UnaryLayer> {
 public:
  explicit MaxoutDense(int units, int pieces = 4, const DenseOptions& options = {});

  std::string className() const override { return "MaxoutDense"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  const ActivationFunction* activation() const override { return &options_.activation; }

  int units_;
  int pieces_;
  DenseOptions options_;
};

struct ParametricSoftplusOptions {
  float alphaInit = 0.2F;
  float betaInit = 5;
  bool trainable = true;
  std::string name{};
};

/// alpha * softplus(beta * x), with an alpha and a beta for each element of a sample.
class ParametricSoftplus final : public LayerOf<ParametricSoftplus, detail::ActivationLayer> {
 public:
  explicit ParametricSoftplus(const ParametricSoftplusOptions& options = {})
      : LayerOf(options.name, options.trainable), options_(options) {}

  std::string className() const override { return "ParametricSoftplus"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  ParametricSoftplusOptions options_;
};

struct SReLUOptions {
  Initializer tLeftInitializer = "zeros";
  Initializer aLeftInitializer = "glorot_uniform";
  Initializer tRightInitializer = "glorot_uniform";
  Initializer aRightInitializer = "ones";
  bool trainable = true;
  std::string name{};
};

/// x between two thresholds, and a line of another slope beyond each. All four are learned for each element.
class SReLU final : public LayerOf<SReLU, detail::ActivationLayer> {
 public:
  explicit SReLU(const SReLUOptions& options = {}) : LayerOf(options.name, options.trainable), options_(options) {}

  std::string className() const override { return "SReLU"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  SReLUOptions options_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
