// Layers that start a mask.
#pragma once

#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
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
  detail::Quantization quantization_{};
};

struct ReversibleEmbeddingOptions {
  bool tieWeights = true;  ///< Otherwise the reverse direction has weights of its own
  Initializer embeddingsInitializer = "random_uniform";
  Regularizer embeddingsRegularizer{};
  Constraint embeddingsConstraint{};
  bool maskZero = false;
  std::optional<float> logitSoftCap{};  ///< Squashes the scores into (-cap, cap)
  bool trainable = true;
  std::string name{};
};

/// An Embedding which, called with `.reverse = true`, takes (batch, ..., outputDim) and gives (batch, ..., inputDim).
class ReversibleEmbedding final : public LayerOf<ReversibleEmbedding, detail::UnaryLayer> {
 public:
  ReversibleEmbedding(int inputDim, int outputDim, const ReversibleEmbeddingOptions& options = {});

  std::string className() const override { return "ReversibleEmbedding"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int inputDim_;
  int outputDim_;
  ReversibleEmbeddingOptions options_;
  detail::Quantization quantization_{};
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
LAMINA_END_PUBLIC
