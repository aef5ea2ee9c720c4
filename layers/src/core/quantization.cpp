#include "core/quantization.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

namespace lamina::detail {
namespace {

using Mode = Quantization::Mode;

constexpr const char* blockIndices = "g_idx";

bool isPaired(const Quantization& quantization) { return quantization.mode >= Mode::Int4; }

/// The lower half of each byte comes first.
Tensor unpackedLevels(const Tensor& bytes, int axis, Dim size) {
  // A negative byte counts from the table's end, which is where its bits point.
  std::vector<float> halves;
  for (int bits = 0; bits < 256; ++bits) {
    for (const int half : {bits % 16, bits / 16}) halves.push_back(static_cast<float>(half < 8 ? half : half - 16));
  }
  const Tensor pairs = ops::moveAxis(ops::take(Tensor({256, 2}, std::move(halves)), bytes), -1, axis);
  const Tensor both = ops::reshape(pairs, bytes.shape().with(axis, bytes.shape()[axis] * 2));
  return ops::sliceAxis(both, axis, {.stop = size.value()});
}

}  // namespace

void describeQuantization(Fields& fields, Quantization& quantization) {
  if (!fields.isReading() && quantization.mode == Mode::Off) return;
  // Each mode has a second name, for when the input is left as it is.
  int spelling = std::max(2 * static_cast<int>(quantization.mode) - (quantization.roundsInput ? 1 : 0), 0);
  fields.choice("quantization", spelling,
                {nullptr, "int8", "int8_weights", "int4", "int4_weights", "early_int4", "early_int4_weights"});
  quantization.mode = static_cast<Mode>((spelling + 1) / 2);
  quantization.roundsInput = spelling % 2 == 1;
  if (quantization.mode == Mode::Int4) fields("quantization_block", quantization.blockSize);
  if (quantization.blockSize < 0) fail<ValueError>("a block cannot have the size {}", quantization.blockSize);
}

Tensor roundedInput(const Quantization& quantization, const Tensor& x, const std::vector<int>& axes) {
  if (!quantization.roundsInput) return x;
  const Tensor scale = 127 / ((axes.empty() ? ops::abs(x) : ops::max(ops::abs(x), axes, true)) + 1e-7F);
  // As in Keras, the gradient passes as if nothing were rounded.
  return ops::stopGradient(ops::round(x * scale) / scale) + (x - ops::stopGradient(x));
}

void QuantizedWeight::add(const WeightOptions& plain, Builder& builder) const {
  builder.addWeight(name, isPaired(quantization) ? shape.with(packedAxis, (shape[packedAxis] + 1) / 2) : shape,
                    quantization.mode == Mode::Off ? plain : WeightOptions{"zeros", DType::Int32, false});
}

void QuantizedWeight::addScales(const Shape& scale, Builder& builder, bool isFirst) const {
  const WeightOptions ones{"ones", DType::Float32, false};
  if (hasOuterScale()) builder.addWeight(name + "_scale", scale, ones);
  if (quantization.blockSize == 0) return;
  const Shape blocks = shape.with(blockAxis, (shape[blockAxis] - 1) / quantization.blockSize + 1);
  builder.addWeight(name + "_scale", blocks, ones);
  builder.addWeight(name + "_zero", blocks, {"zeros", isFirst ? DType::Int32 : DType::Float32, false});
  if (isFirst) builder.addWeight(blockIndices, {shape[blockAxis]}, {"zeros", DType::Float32, false});
}

Tensor QuantizedWeight::read(const Context& context, const std::optional<Tensor>& rows) const {
  const auto stored = [&](const std::string& weight) {
    return rows ? ops::take(context.weight(weight), *rows) : context.weight(weight);
  };
  if (!isPaired(quantization)) return stored(name);
  Tensor levels = unpackedLevels(stored(name), packedAxis - shape.rank(), shape[packedAxis]);
  if (quantization.blockSize == 0) return levels;
  const auto spread = [&](const char* suffix) {
    return ops::take(stored(name + suffix), context.weight(blockIndices), blockAxis - shape.rank());
  };
  return (levels - spread("_zero")) * spread("_scale");
}

Tensor QuantizedWeight::unscaled(const Tensor& y, const Context& context) const {
  return hasOuterScale() ? y * (1 / context.weight(name + "_scale")) : y;
}

}  // namespace lamina::detail
