// KerasHub's ways to tell a sequence's steps apart. A call may give the `startIndex` of the first.
#pragma once

#include <lamina/layers/built_in.hpp>

LAMINA_BEGIN_PUBLIC
namespace lamina::hub {

struct PositionEmbeddingOptions {
  Initializer initializer = "glorot_uniform";
  bool trainable = true;
  std::string name{};
};

/// A learned vector for each of up to `sequenceLength` steps. Of its input, (batch, steps, features), it reads only the
/// shape, and gives the same.
class PositionEmbedding final : public LayerOf<PositionEmbedding, detail::UnaryLayer> {
 public:
  explicit PositionEmbedding(int sequenceLength, const PositionEmbeddingOptions& options = {});
  std::string className() const override { return "PositionEmbedding"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int sequenceLength_;
  Initializer initializer_;
};

struct TokenAndPositionEmbeddingOptions {
  bool tieWeights = true;
  Initializer embeddingsInitializer = "random_uniform";
  bool maskZero = false;
  bool trainable = true;
  std::string name{};
};

/// The sum of each id's vector and its position's. Takes (batch, steps) and gives (batch, steps, embeddingDim).
class TokenAndPositionEmbedding final : public LayerOf<TokenAndPositionEmbedding, detail::UnaryLayer> {
 public:
  TokenAndPositionEmbedding(int vocabularySize, int sequenceLength, int embeddingDim,
                            const TokenAndPositionEmbeddingOptions& options = {});
  std::string className() const override { return "TokenAndPositionEmbedding"; }
  Masks computeMask(const Tensors& inputs, const Masks& masks) const override;

 private:
  void describe(detail::Fields& fields) override;
  void addWeights(const Shape& input, Builder& builder) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  int vocabularySize_;
  int sequenceLength_;
  int embeddingDim_;
  TokenAndPositionEmbeddingOptions options_;
};

struct SinePositionEncodingOptions {
  double maxWavelength = 10000;
  std::string name{};
};

/// As PositionEmbedding, but with fixed sines and cosines, for any number of steps.
class SinePositionEncoding final : public LayerOf<SinePositionEncoding, detail::UnaryLayer> {
 public:
  explicit SinePositionEncoding(const SinePositionEncodingOptions& options = {})
      : LayerOf(options.name), maxWavelength_(options.maxWavelength) {}
  std::string className() const override { return "SinePositionEncoding"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  double maxWavelength_;
};

/// How a `scalingFactor` stretches the wavelengths.
enum class RopeType : std::uint8_t { Linear, Dynamic, Yarn, Default };

struct RotaryEmbeddingOptions {
  double maxWavelength = 10000;
  double scalingFactor = 1;
  RopeType ropeType = RopeType::Linear;
  // These four are for RopeType::Yarn.
  double betaFast = 32;
  double betaSlow = 1;
  int originalMaxPositionEmbeddings = 4096;
  bool truncate = true;
  int sequenceAxis = 1;
  int featureAxis = -1;
  std::optional<int> denominatorDim{};  ///< Of the wavelengths' exponents. By default, the number of features
  std::string name{};
};

/// Turns each feature of the first half, with its twin in the second, by an angle that grows with the position.
class RotaryEmbedding final : public LayerOf<RotaryEmbedding, detail::UnaryLayer> {
 public:
  explicit RotaryEmbedding(const RotaryEmbeddingOptions& options = {}) : LayerOf(options.name), options_(options) {}
  std::string className() const override { return "RotaryEmbedding"; }

 private:
  void describe(detail::Fields& fields) override;
  void checkInput(const Shape& input) const override;
  Tensor transform(const Tensor& x, Context& context) const override;

  RotaryEmbeddingOptions options_;
};

}  // namespace lamina::hub
LAMINA_END_PUBLIC
