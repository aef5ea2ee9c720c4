// The outputs whose positions are equal modulo the stride form a phase. Each phase is an ordinary convolution with a
// share of the taps, so nothing is multiplied by the zeros that a stride would insert.
#include "backends/cpu/product/product.hpp"
#include "core/memory.hpp"
#include "ops/rules.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

/// One phase along one axis: output `first + i * stride` reads input `i + shifts[n]` through tap `taps[n]`.
struct Phase {
  std::int64_t first;
  std::int64_t count;
  std::vector<std::int64_t> taps{};
  std::vector<std::int64_t> shifts{};
};

std::vector<Phase> phasesOf(const op::WindowAxis& along, std::int64_t outputSize) {
  std::vector<Phase> phases;
  for (std::int64_t first = 0; first < std::min<std::int64_t>(along.stride, outputSize); ++first) {
    Phase phase{first, divideRoundingUp(outputSize - first, along.stride)};
    for (std::int64_t tap = 0; tap < along.size; ++tap) {
      const std::int64_t distance = first + along.padding.before - tap * along.dilation;
      if (distance % along.stride != 0) continue;
      phase.taps.push_back(tap);
      phase.shifts.push_back(distance / along.stride);
    }
    phases.push_back(std::move(phase));
  }
  return phases;
}

/// How far the phases read past each end of the input.
Margin overhang(const std::vector<Phase>& phases, std::int64_t inputSize) {
  Margin margin;
  for (const Phase& phase : phases) {
    for (const std::int64_t shift : phase.shifts) {
      margin.before = std::max(margin.before, paddingAmount(-shift));
      margin.after = std::max(margin.after, paddingAmount(std::max<std::int64_t>(shift + phase.count - inputSize, 0)));
    }
  }
  return margin;
}

std::vector<std::int64_t> scaled(std::vector<std::int64_t> values, std::int64_t factor) {
  for (std::int64_t& value : values) value *= factor;
  return values;
}

}  // namespace

Kernel prepare(const native::ConvTranspose& op, const Signature& signature) {
  const Shape& inputShape = signature.operands[0].shape;
  const Shape& outputShape = signature.result.shape;
  Dim tableBytes = 4 * sizeof(Product);  // with what each one points to, and its copies
  for (int axis = 0; axis < std::ssize(op.window); ++axis) {
    tableBytes = tableBytes * std::min<std::int64_t>(op.window[axis].stride, outputShape[axis + 1].value());
  }
  checkMemoryBudget(tableBytes.value(), "a transposed convolution with these strides");

  std::vector<std::vector<Phase>> phases;
  op::Window margins(op.window.size());
  for (int axis = 0; axis < std::ssize(op.window); ++axis) {
    phases.push_back(phasesOf(op.window[axis], outputShape[axis + 1].value()));
    margins[axis].padding = overhang(phases.back(), inputShape[axis + 1].value());
  }
  StagedInput input(inputShape, margins, schemeOf(op, signature), signature.encodingOf(0));
  const Strides outputStrides = contiguousStrides(outputShape);
  const Strides kernelStrides = contiguousStrides(signature.operands[1].shape);

  const std::int64_t channels = inputShape.back().value();
  std::vector<Product> products{{.segments = {0},
                                 .weights = {.segments = {0},
                                             .segmentLength = channels,
                                             .rowStep = 1,
                                             .columnStep = channels,
                                             .columns = outputShape.back().value()}}};
  products[0].pixels.addAxis(outputShape[0].value(), input.strides()[0], outputStrides[0]);
  for (std::size_t axis = 0; axis < phases.size(); ++axis) {
    const std::int64_t inputStep = input.strides()[axis + 1];
    const std::int64_t outputStep = outputStrides[axis + 1];
    std::vector<Product> split;
    for (const Product& outer : products) {
      for (const Phase& phase : phases[axis]) {
        Product& product = split.emplace_back(outer);
        product.pixels.addAxis(phase.count, inputStep, outputStep * op.window[axis].stride);
        product.outputStart += phase.first * outputStep;
        product.segments =
            outerSum(outer.segments, scaled(outerSum({margins[axis].padding.before}, phase.shifts), inputStep));
        product.weights.segments = outerSum(outer.weights.segments, scaled(phase.taps, kernelStrides[axis]));
      }
    }
    products = std::move(split);
  }
  return productKernel(std::move(input), std::move(products), op.epilogue, signature);
}

}  // namespace lamina::detail::cpu
