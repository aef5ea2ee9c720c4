#include <lamina/core/ops.hpp>

#include "core/attention.hpp"
#include "core/fail.hpp"
#include "core/normalization.hpp"
#include "ops/rules.hpp"

#include <cmath>

namespace lamina::ops {

using namespace detail;

namespace {

void checkAttentionShapes(const Shape& query, const Shape& key, const Shape& value) {
  const bool fit = query.rank() == 4 && key.rank() == 4 && query.back().isCompatibleWith(key.back()) &&
                   value.isCompatibleWith(key.with(-1, None)) && query.slice(2).isKnown() && key[2].valueOr(0) > 0 &&
                   query[2].value() % key[2].value() == 0;
  if (!fit) {
    fail<ShapeError>("expected (batch, steps, heads, features) for attention, but got {}, {} and {}", query, key,
                     value);
  }
}

Tensor attendWithBias(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias,
                      const Attending& attending) {
  const auto group = static_cast<int>((query.shape()[2] / key.shape()[2]).value());
  Tensor scores = einsum("bqhd,bkhd->bhqk", {query, repeat(key, group, 2)}) + bias;
  Tensors masks = attending.masks;
  if (const std::optional<Tensor> causal = visiblePairs(attending.visibility, query, key)) masks.push_back(*causal);
  for (const Tensor& mask : masks) scores = where(mask, scores, Visibility::hiddenScore);
  return einsum("bhqk,bkhd->bqhd", {softmax(scores), repeat(value, group, 2)});
}

Tensor normalizeWith(const Tensor& x, const NormalizationOpOptions& options, bool isCentred) {
  if (options.axes.empty()) throw ValueError("a normalization needs an axis");
  Shape spread;
  while (spread.rank() < x.rank()) spread.append(1);
  for (const int axis : options.axes) spread[axis] = x.shape()[axis];
  const auto aligned = [&](const std::optional<Tensor>& weight) {
    const bool hasJustTheAxes =
        weight && weight->rank() == std::ssize(options.axes) && weight->shape().product() == spread.product();
    return hasJustTheAxes ? reshape(*weight, spread) : weight;
  };
  return normalize(x, {options.axes, options.epsilon, isCentred, aligned(options.gamma), aligned(options.beta)}).values;
}

}  // namespace

Tensor dotProductAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                           const DotProductAttentionOptions& options) {
  checkAttentionShapes(query.shape(), key.shape(), value.shape());
  const Tensor scaled =
      query * options.scale.value_or(1 / std::sqrt(static_cast<float>(key.shape().back().valueOr(1))));
  Attending attending{.visibility = {.isCausal = options.isCausal}};
  if (options.mask) {
    Tensor& mask = attending.masks.emplace_back(*options.mask);
    while (mask.rank() < 4) mask = expandDims(mask, 0);
  }
  return options.bias ? attendWithBias(scaled, key, value, *options.bias, attending)
                      : attend(scaled, key, value, attending);
}

Tensor layerNormalization(const Tensor& x, const NormalizationOpOptions& options) {
  return normalizeWith(x, options, true);
}

Tensor rmsNormalization(const Tensor& x, const NormalizationOpOptions& options) {
  return normalizeWith(x, options, false);
}

}  // namespace lamina::ops
