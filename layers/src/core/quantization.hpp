// Keras' int8 mode: a weight is stored as integers, which a second weight divides.
#pragma once

#include <lamina/core/ops.hpp>
#include <lamina/layers/context.hpp>

#include "engine/fields.hpp"

namespace lamina::detail {

inline void describeQuantization(Fields& fields, Quantization& quantization) {
  if (fields.isReading() || quantization != Quantization::Off) {
    fields.choice("quantization", quantization, {nullptr, "int8", "int8_weights"});
  }
}

/// `plain`, unless it is quantized.
inline WeightOptions storedAs(Quantization quantization, const WeightOptions& plain) {
  return quantization == Quantization::Off ? plain : WeightOptions{"zeros", DType::Int32, false};
}

inline void addScale(Quantization quantization, const std::string& weight, const Shape& shape, Builder& builder) {
  if (quantization != Quantization::Off) builder.addWeight(weight + "_scale", shape, {"ones", DType::Float32, false});
}

/// Rounds x to the 255 levels that span its largest size along `axes`.
inline Tensor roundedInput(Quantization quantization, const Tensor& x, const std::vector<int>& axes) {
  if (quantization != Quantization::Int8) return x;
  const Tensor scale = 127 / ((axes.empty() ? ops::abs(x) : ops::max(ops::abs(x), axes, true)) + 1e-7F);
  // As in Keras, the gradient passes as if nothing were rounded.
  return ops::stopGradient(ops::round(x * scale) / scale) + (x - ops::stopGradient(x));
}

inline Tensor unscaled(Quantization quantization, const Tensor& y, const std::string& weight, const Context& context) {
  return quantization == Quantization::Off ? y : y / context.weight(weight + "_scale");
}

}  // namespace lamina::detail
