// Attention and the normalizations, without the weights that their layers hold.
#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct DotProductAttentionOptions {
  /// These two broadcast to (batch, heads, queries, keys). The bias is added to the scores, and the mask is false
  /// where a key is hidden.
  std::optional<Tensor> bias{};
  std::optional<Tensor> mask{};
  std::optional<float> scale{};  ///< Of the scores. By default 1 / sqrt(features)
  bool isCausal = false;
};

struct NormalizationOpOptions {
  /// These two have the sizes of the `axes`, or broadcast against x.
  std::optional<Tensor> gamma{};
  std::optional<Tensor> beta{};
  std::vector<int> axes{-1};
  float epsilon = 1e-7F;
};

namespace ops {

/// All three are (batch, steps, heads, features), and a head of keys and values may serve several adjacent heads of
/// queries. Without a bias, it runs in memory that is linear in the steps.
Tensor dotProductAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                           const DotProductAttentionOptions& options = {});

/// (x - mean) / sqrt(variance + epsilon) * gamma + beta.
Tensor layerNormalization(const Tensor& x, const NormalizationOpOptions& options = {});
/// The same, with the mean taken for zero.
Tensor rmsNormalization(const Tensor& x, const NormalizationOpOptions& options = {});

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
