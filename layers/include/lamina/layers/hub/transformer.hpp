// KerasHub's transformer blocks. Each takes (batch, steps, features), and gives the same shape.
#pragma once

#include <lamina/layers/activation_function.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina::hub {

struct TransformerOptions {
  float dropout = 0;
  ActivationFunction activation = "relu";
  float layerNormEpsilon = 1e-5F;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  bool normalizeFirst = false;  ///< Normalizes what goes into each part, instead of the sum after it
  bool trainable = true;
  std::string name{};
};

struct FNetEncoderOptions {
  float dropout = 0;
  ActivationFunction activation = "relu";
  float layerNormEpsilon = 1e-5F;
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  bool trainable = true;
  std::string name{};
};

}  // namespace lamina::hub

namespace lamina::detail {

class TransformerBlock : public BuiltInLayer {
 public:
  using Layer::build;
  using Layer::forward;
  std::string className() const override { return isDecoder_ ? "TransformerDecoder" : "TransformerEncoder"; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;
  Masks computeMask(const Tensors& /*inputs*/, const Masks& masks) const override { return {masks.at(0)}; }

 protected:
  TransformerBlock(bool isDecoder, int intermediateDim, int heads, const hub::TransformerOptions& options);

 private:
  void describe(Fields& fields) override;
  void validate() const;
  void checkInputs(const Shapes& inputs) const override;

  bool isDecoder_;
  int intermediateDim_;
  int heads_;
  hub::TransformerOptions options_;
};

}  // namespace lamina::detail

namespace lamina::hub {

/// Self-attention and two Dense layers. A call may give `paddingMask`, `attentionMask` and `returnAttentionScores`.
class TransformerEncoder final : public LayerOf<TransformerEncoder, detail::TransformerBlock> {
 public:
  TransformerEncoder(int intermediateDim, int numHeads, const TransformerOptions& options = {})
      : LayerOf(false, intermediateDim, numHeads, options) {}
};

/// The same with a causal mask. If its first call has a second input, an encoder's steps, it also attends to those.
class TransformerDecoder final : public LayerOf<TransformerDecoder, detail::TransformerBlock> {
 public:
  TransformerDecoder(int intermediateDim, int numHeads, const TransformerOptions& options = {})
      : LayerOf(true, intermediateDim, numHeads, options) {}
};

/// An encoder with a Fourier transform in the place of attention. It drops any mask.
class FNetEncoder final : public LayerOf<FNetEncoder, detail::UnaryLayer> {
 public:
  explicit FNetEncoder(int intermediateDim, const FNetEncoderOptions& options = {});
  std::string className() const override { return "FNetEncoder"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int intermediateDim_;
  FNetEncoderOptions options_;
};

}  // namespace lamina::hub
LAMINA_END_PUBLIC
