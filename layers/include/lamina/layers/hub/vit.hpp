// The layers of KerasHub's vision transformers.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina::hub {

struct ViTPatchingAndEmbeddingOptions {
  int numChannels = 3;
  bool useClassToken = true;  ///< A learned first step
  bool usePatchBias = true;
  bool trainable = true;
  std::string name{};
};

/// A vector for each patch and its position. Takes (batch, height, width, channels) and gives (batch, steps,
/// hiddenDim).
class ViTPatchingAndEmbedding final : public LayerOf<ViTPatchingAndEmbedding, detail::UnaryLayer> {
 public:
  ViTPatchingAndEmbedding(const Sizes& imageSize, const Sizes& patchSize, int hiddenDim,
                          const ViTPatchingAndEmbeddingOptions& options = {});
  std::string className() const override { return "ViTPatchingAndEmbedding"; }

 private:
  void describe(detail::Fields& fields) override;
  void validate();
  Shape grid() const;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  Sizes imageSize_;
  Sizes patchSize_;
  int hiddenDim_;
  ViTPatchingAndEmbeddingOptions options_;
};

struct ViTEncoderOptions {
  bool useMhaBias = true;
  bool useMlpBias = true;
  float dropoutRate = 0;
  float attentionDropout = 0;
  float layerNormEpsilon = 1e-6F;
  bool trainable = true;
  std::string name{};
};

/// A stack of transformer blocks, and a normalization. Takes (batch, steps, hiddenDim), and gives the same.
class ViTEncoder final : public LayerOf<ViTEncoder, detail::UnaryLayer> {
 public:
  ViTEncoder(int numLayers, int numHeads, int hiddenDim, int mlpDim, const ViTEncoderOptions& options = {});
  std::string className() const override { return "ViTEncoder"; }

 private:
  void describe(detail::Fields& fields) override;
  void validate() const;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int layers_;
  int heads_;
  int hiddenDim_;
  int mlpDim_;
  ViTEncoderOptions options_;
};

}  // namespace lamina::hub
LAMINA_END_PUBLIC
