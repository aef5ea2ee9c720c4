// Keras' int8 and int4 modes: a weight is stored as integers, and further weights scale them.
#pragma once

#include <lamina/layers/context.hpp>

#include "engine/fields.hpp"

namespace lamina::detail {

void describeQuantization(Fields& fields, Quantization& quantization);

/// Rounds x to the 255 levels that span its largest size along `axes`, if the layer does so.
Tensor roundedInput(const Quantization& quantization, const Tensor& x, const std::vector<int>& axes);

/// How one weight of a layer is stored.
struct QuantizedWeight {
  Quantization quantization;
  std::string name;
  Shape shape;         ///< Once it is unpacked
  int packedAxis = 0;  ///< Along which int4 levels are paired
  int blockAxis = 0;   ///< Along which they form blocks

  /// It has the `plain` options unless it is quantized.
  void add(const WeightOptions& plain, Builder& builder) const;
  /// Without blocks there is one scale, of that shape. With them, a layer's first weight also brings their indices.
  void addScales(const Shape& scale, Builder& builder, bool isFirst = true) const;

  /// The weight itself, or some rows of it, but for the scale of `unscaled`.
  Tensor read(const Context& context, const std::optional<Tensor>& rows = {}) const;
  /// Scales a product with that. Its last axes are those of the scale.
  Tensor unscaled(const Tensor& y, const Context& context) const;
  bool hasOuterScale() const { return quantization.mode != Quantization::Mode::Off && quantization.blockSize == 0; }
};

}  // namespace lamina::detail
