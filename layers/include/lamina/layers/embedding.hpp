// Layers that start a mask.
#pragma once

#include <lamina/layers/built_in.hpp>

namespace lamina {

struct EmbeddingOptions {
  Initializer embeddingsInitializer = "random_uniform";
  Regularizer embeddingsRegularizer{};
  Constraint embeddingsConstraint{};
  bool maskZero = false;  ///< Masks the steps whose id is 0
  Regularizer activityRegularizer{};
  bool trainable = true;
  std::string name{};
};

/// Looks up a vector for each id under `inputDim`. Takes (batch, ...) and gives (batch, ..., outputDim).
class Embedding final : public LayerOf<Embedding, detail::UnaryLayer> {
 public:
  Embedding(int inputDim, int outputDim, const EmbeddingOptions& options = {});
  std::string className() const override { return "Embedding"; }
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int inputDim_;
  int outputDim_;
  EmbeddingOptions options_;
};

struct MaskingOptions {
  float maskValue = 0;
  std::string name{};
};

/// Masks, and sets to zero, the steps in which every feature equals `maskValue`.
class Masking final : public LayerOf<Masking, detail::UnaryLayer> {
 public:
  explicit Masking(const MaskingOptions& options = {}) : LayerOf(options.name), maskValue_(options.maskValue) {}
  std::string className() const override { return "Masking"; }
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 private:
  void describe(detail::Fields& fields) override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float maskValue_;
};

}  // namespace lamina
