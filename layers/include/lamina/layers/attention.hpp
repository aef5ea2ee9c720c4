// Attention. Each layer is called with a query and a value, and then a key if that is not the value.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A dot product, or a learned scale times the sum of tanh(query + key).
enum class ScoreMode : std::uint8_t { Dot, Concat };

struct AttentionOptions {
  bool useScale = false;
  ScoreMode scoreMode = ScoreMode::Dot;
  float dropout = 0;
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

struct AdditiveAttentionOptions {
  bool useScale = true;
  float dropout = 0;
  bool trainable = true;
  std::string name{};
};

struct MultiHeadAttentionOptions {
  std::optional<int> valueDim{};  ///< By default, keyDim
  float dropout = 0;
  bool useBias = true;
  Sizes outputShape{};    ///< The last axes of the output. By default, the query's last
  Sizes attentionAxes{};  ///< By default, all between the batch and the features
  std::optional<int> slidingWindow{};
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  bool useGate = false;
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

struct GroupQueryAttentionOptions {
  float dropout = 0;
  bool useBias = true;
  std::optional<int> slidingWindow{};
  Initializer kernelInitializer = "glorot_uniform";
  Initializer biasInitializer = "zeros";
  Regularizer kernelRegularizer{};
  Regularizer biasRegularizer{};
  Regularizer activityRegularizer{};
  Constraint kernelConstraint{};
  Constraint biasConstraint{};
  bool useGate = false;
  std::optional<std::int64_t> seed{};
  bool trainable = true;
  std::string name{};
};

namespace detail {

class AttentionLayer : public BuiltInLayer {
 public:
  Masks computeMask(const Tensors& /*inputs*/, const Masks& masks) const override { return {masks.at(0)}; }

 protected:
  using BuiltInLayer::BuiltInLayer;

 private:
  void checkInputs(const Shapes& inputs) const override;
};

class SingleHeadAttention : public AttentionLayer {
 public:
  using Layer::build;
  using Layer::forward;
  std::string className() const override { return additive_ ? "AdditiveAttention" : "Attention"; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;

 protected:
  SingleHeadAttention(bool additive, const AttentionOptions& options)
      : AttentionLayer(options.name, options.trainable), additive_(additive), options_(options) {}

 private:
  void describe(Fields& fields) override;
  Tensor scoresOf(const Tensor& query, const Tensor& key, Context& context) const;

  bool additive_;
  AttentionOptions options_;
};

class HeadedAttention : public AttentionLayer {
 public:
  using Layer::build;
  using Layer::forward;
  std::string className() const override { return keyHeads_ ? "GroupQueryAttention" : "MultiHeadAttention"; }
  void build(const Shapes& inputs, Builder& builder) const override;
  Tensors forward(const Tensors& inputs, Context& context) const override;

 protected:
  HeadedAttention(int heads, std::optional<int> keyHeads, int keyDim, const MultiHeadAttentionOptions& options);

 private:
  void describe(Fields& fields) override;
  void validate() const;

  int heads_;
  std::optional<int> keyHeads_;
  int keyDim_;
  MultiHeadAttentionOptions options_;
};

}  // namespace detail

/// Luong's attention over (batch, steps, features). Masked queries give zeros.
class Attention final : public LayerOf<Attention, detail::SingleHeadAttention> {
 public:
  explicit Attention(const AttentionOptions& options = {}) : LayerOf(false, options) {}
};

/// Bahdanau's attention, whose score is the sum of scale * tanh(query + key).
class AdditiveAttention final : public LayerOf<AdditiveAttention, detail::SingleHeadAttention> {
 public:
  explicit AdditiveAttention(const AdditiveAttentionOptions& options = {})
      : LayerOf(true, {.useScale = options.useScale,
                       .dropout = options.dropout,
                       .trainable = options.trainable,
                       .name = options.name}) {}
};

/// The transformer's attention. Its scores have the shape (batch, heads, queries, values).
class MultiHeadAttention final : public LayerOf<MultiHeadAttention, detail::HeadedAttention> {
 public:
  MultiHeadAttention(int numHeads, int keyDim, const MultiHeadAttentionOptions& options = {})
      : LayerOf(numHeads, {}, keyDim, options) {}
};

/// Multi-head attention in which groups of heads share keys and values.
class GroupQueryAttention final : public LayerOf<GroupQueryAttention, detail::HeadedAttention> {
 public:
  GroupQueryAttention(int headDim, int numQueryHeads, int numKeyValueHeads,
                      const GroupQueryAttentionOptions& options = {})
      : LayerOf(numQueryHeads, numKeyValueHeads, headDim,
                {{},
                 options.dropout,
                 options.useBias,
                 {},
                 {},
                 options.slidingWindow,
                 options.kernelInitializer,
                 options.biasInitializer,
                 options.kernelRegularizer,
                 options.biasRegularizer,
                 options.activityRegularizer,
                 options.kernelConstraint,
                 options.biasConstraint,
                 options.useGate,
                 options.seed,
                 options.trainable,
                 options.name}) {}
};

}  // namespace lamina
LAMINA_END_PUBLIC
