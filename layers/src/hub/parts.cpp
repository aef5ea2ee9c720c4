#include "hub/parts.hpp"

#include <lamina/core/ops.hpp>

#include "core/memory.hpp"
#include "layers/decoding.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {

const ForwardOptions& optionsAmong(Context& context, std::initializer_list<std::string_view> taken) {
  const ForwardOptions& options = context.options();
  const auto check = [&](std::string_view name, bool isGiven) {
    if (isGiven && std::ranges::count(taken, name) == 0) fail<ValueError>("it takes no {}", name);
  };
  check("attentionMask", options.attentionMask.has_value());
  check("useCausalMask", options.useCausalMask);
  check("returnAttentionScores", options.returnAttentionScores);
  check("reverse", options.reverse);
  check("paddingMask", options.paddingMask.has_value());
  check("valueMask", options.valueMask.has_value());
  check("encoderPaddingMask", options.encoderPaddingMask.has_value());
  check("encoderAttentionMask", options.encoderAttentionMask.has_value());
  check("seesLaterSteps", options.seesLaterSteps);
  check("startIndex", options.startIndex != 0);
  return options;
}

Mask visibleKeys(const Mask& own, const Mask& padding, const Mask& pairs) {
  const Mask& steps = padding ? padding : own;
  if (steps && steps->rank() != 2) fail<ShapeError>("a padding mask is (batch, steps), but got {}", steps->shape());
  if (pairs && pairs->rank() != 3)
    fail<ShapeError>("an attention mask is (batch, queries, keys), but got {}", pairs->shape());
  // KerasHub truncates them to integers first.
  const auto flags = [](const Tensor& x) { return ops::cast(ops::cast(x, DType::Int32), DType::Bool); };
  if (!steps) return pairs ? Mask(flags(*pairs)) : Mask();
  const Tensor keys = ops::expandDims(flags(*steps), 1);
  return pairs ? ops::logicalAnd(keys, flags(*pairs)) : keys;
}

Tensor positionsOf(Dim steps, Context& context) {
  const Evaluation& evaluation = Evaluation::of(context);
  if (evaluation.decoding != nullptr) return evaluation.decoding->positions();
  const Tensor counted =
      evaluation.computesValues() ? ops::arange(steps) : ops::cast(evaluation.zeros({steps}), DType::Int32);
  return ops::expandDims(counted + context.options().startIndex, 0);
}

Tensor rotated(const Tensor& x, const Tensor& positions, const std::vector<float>& frequencies) {
  Tensor steps = ops::cast(positions, DType::Float32);
  while (steps.rank() < x.rank()) steps = ops::expandDims(steps, -1);
  const Tensor angles = steps * Tensor({frequencies.size()}, frequencies);
  const Tensor cosines = ops::cos(angles);
  const Tensor sines = ops::sin(angles);
  const Tensors halves = ops::split(x, 2, -1);
  return ops::concatenate({halves[0] * cosines - halves[1] * sines, halves[1] * cosines + halves[0] * sines}, -1);
}

std::vector<float> rotaryFrequencies(Dim features, double wavelength, Dim denominator) {
  if (features.valueOr(1) % 2 != 0) fail<ShapeError>("it turns an even number of features, but got {}", features);
  checkMemoryBudget(byteCount({{features}}), "the frequencies");
  std::vector<float> frequencies(features.value() / 2);
  for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
    const float exponent = static_cast<float>(2 * pair) / static_cast<float>(denominator.value());
    frequencies[pair] = static_cast<float>(std::pow(wavelength, -exponent));
  }
  return frequencies;
}

int featuresPerHead(Dim features, int heads) {
  if (features.valueOr(0) < heads) fail<ShapeError>("{} heads cannot share {} features", heads, features);
  return ConfigValue(features.value() / heads).as<int>();
}

}  // namespace lamina::detail
