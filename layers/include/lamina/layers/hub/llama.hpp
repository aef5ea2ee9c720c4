// The layers of KerasHub's Llama models.
#pragma once

#include <lamina/layers/activation_function.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina::hub {

struct LlamaLayerNormOptions {
  float epsilon = 1e-6F;
  bool trainable = true;
  std::string name{};
};

/// RMSNormalization of the last axis.
class LlamaLayerNorm final : public LayerOf<LlamaLayerNorm, detail::UnaryLayer> {
 public:
  explicit LlamaLayerNorm(const LlamaLayerNormOptions& options = {})
      : LayerOf(options.name, options.trainable), epsilon_(options.epsilon) {}
  std::string className() const override { return "LlamaLayerNorm"; }

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  float epsilon_;
};

struct LlamaTransformerDecoderOptions {
  double ropeMaxWavelength = 10000;
  double ropePositionScalingFactor = 1;  ///< As in KerasHub 0.32, it has no effect
  // Llama 3.1's slower turns for long texts. Give all four, or none.
  std::optional<double> ropeFrequencyAdjustmentFactor{};
  std::optional<double> ropeLowFreqFactor{};
  std::optional<double> ropeHighFreqFactor{};
  std::optional<double> ropePretrainingSequenceLength{};
  ActivationFunction activation = "silu";
  float layerNormEpsilon = 1e-5F;
  Initializer kernelInitializer = "glorot_uniform";
  float dropout = 0;
  bool trainable = true;
  std::string name{};
};

/// Causal attention with rotary positions and shared keys, and gated Dense layers. Takes (batch, steps, features), and
/// gives the same. A call may give `paddingMask` and `attentionMask`.
class LlamaTransformerDecoder final : public LayerOf<LlamaTransformerDecoder, detail::UnaryLayer> {
 public:
  LlamaTransformerDecoder(int intermediateDim, int numQueryHeads, int numKeyValueHeads,
                          const LlamaTransformerDecoderOptions& options = {});
  std::string className() const override { return "LlamaTransformerDecoder"; }

 private:
  void describe(detail::Fields& fields) override;
  void validate() const;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;
  Tensor selfAttention(const Tensor& x, Context& context) const;
  bool keepsMask() const override { return true; }

  int intermediateDim_;
  int queryHeads_;
  int keyHeads_;
  LlamaTransformerDecoderOptions options_;
};

}  // namespace lamina::hub
LAMINA_END_PUBLIC
