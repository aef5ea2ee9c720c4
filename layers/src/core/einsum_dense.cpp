#include <lamina/core/ops.hpp>
#include <lamina/layers/core.hpp>

#include "core/quantization.hpp"
#include "engine/fields.hpp"
#include "engine/weight_options.hpp"

#include <algorithm>
#include <map>

namespace lamina {

using namespace detail;

namespace {

/// "...ab,bc->...ac" taken apart. The dots may lead or trail.
struct Equation {
  explicit Equation(std::string_view text) : whole(text) {
    const std::size_t comma = text.find(',');
    const std::size_t arrow = text.find("->");
    if (comma >= arrow || arrow == std::string_view::npos) {
      fail<ValueError>("expected an equation like ab,bc->ac, but got {}", quote(text));
    }
    input = text.substr(0, comma);
    kernel = text.substr(comma + 1, arrow - comma - 1);
    output = text.substr(arrow + 2);
    dotsLead = input.starts_with("...");
    std::erase(input, '.');
    std::erase(output, '.');
  }

  /// The axes of an input of this rank that the product sums over.
  std::vector<int> summedAxes(int rank) const {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(input); ++axis) {
      if (output.find(input[axis]) == std::string::npos)
        axes.push_back(dotsLead ? axis + rank - static_cast<int>(input.size()) : axis);
    }
    return axes;
  }

  int elidedAxes(const Shape& given) const { return given.rank() - static_cast<int>(input.size()); }

  /// Of each letter, for an input and the output that is `wanted`.
  std::map<char, Dim> sizesFor(const Shape& given, const Shape& wanted) const {
    const int elided = elidedAxes(given);
    // The output's shape leaves out the batch axis, which has a letter unless it is among the dots.
    const Shape full = dotsLead && elided > 0 ? wanted : Shape{given.front()} + wanted;
    if (elided < 0 || full.rank() != std::ssize(output)) {
      fail<ShapeError>("the equation {} does not fit the input {} and the output {}", quote(whole), given, wanted);
    }
    std::map<char, Dim> sizes;
    for (int axis = 0; axis < std::ssize(input); ++axis) {
      sizes[input[axis]] = given[axis + (dotsLead ? elided : 0)];
    }
    for (int axis = 0; axis < full.rank(); ++axis) {
      Dim& size = sizes[output[axis]];
      if (!size.isCompatibleWith(full[axis])) {
        fail<ShapeError>("the output {} does not fit the input {}", wanted, given);
      }
      if (full[axis].isKnown()) size = full[axis];
    }
    for (const char letter : kernel) sizes.try_emplace(letter);
    return sizes;
  }

  Shape kernelShape(const std::map<char, Dim>& sizes) const {
    Shape shape;
    for (const char letter : kernel) shape.append(sizes.at(letter));
    return shape;
  }

  /// In int4, Keras reshapes the kernel to a matrix with as many rows as the product sums over.
  QuantizedWeight storedKernel(const Quantization& quantization, const Shape& shape) const {
    const auto isSummed = [this](char letter) { return output.find(letter) == std::string::npos; };
    if (quantization.mode != Quantization::Mode::Int4) {
      const auto summed = std::ranges::find_if(kernel, isSummed);
      return {quantization, "kernel", shape, summed == kernel.end() ? 0 : static_cast<int>(summed - kernel.begin())};
    }
    Shape matrix{1, 1};
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Dim& side = matrix[isSummed(kernel[axis]) ? 0 : 1];
      side = side * shape[axis];
    }
    return {quantization, "kernel", matrix, 1};
  }

  /// With the axes of the kernel that are its inputs and its outputs, unless it names them.
  Initializer withFans(const Initializer& initializer) const {
    Config config = initializer.config();
    if (config.get<ConfigValue>("input_axes", {}).isList() && config.get<ConfigValue>("output_axes", {}).isList()) {
      return initializer;
    }
    std::vector<int> inputs;
    std::vector<int> outputs;
    for (int axis = 0; axis < std::ssize(kernel); ++axis) {
      (output.find(kernel[axis]) != std::string::npos ? outputs : inputs).push_back(axis);
    }
    config.set("input_axes", inputs);
    config.set("output_axes", outputs);
    return {initializer.className(), config};
  }

  /// A shape that broadcasts against the output from its letter number `first` on, and varies along the `kept` letters.
  Shape alongOutput(std::size_t first, std::string_view kept, const std::map<char, Dim>& sizes, int elided) const {
    Shape shape;
    for (const char letter : output.substr(first))
      shape.append(kept.find(letter) != std::string::npos ? sizes.at(letter) : 1);
    for (int axis = 0; !dotsLead && axis < elided; ++axis) shape.append(1);
    return shape;
  }

  std::string_view whole;
  std::string input;
  std::string kernel;
  std::string output;
  bool dotsLead;
};

}  // namespace

EinsumDense::EinsumDense(std::string equation, const Shape& outputShape, const EinsumDenseOptions& options)
    : LayerOf(options.name, options.trainable),
      equation_(std::move(equation)),
      outputShape_(outputShape),
      options_(options) {}

void EinsumDense::describe(Fields& fields) {
  ConfigValue shape = outputShape_;
  fields.required("equation", equation_);
  fields.required("output_shape", shape);
  outputShape_ = shape.isList() ? shape.as<Shape>() : Shape{shape.as<Dim>()};
  fields("activation", options_.activation);
  fields("bias_axes", options_.biasAxes);
  fields.weight("kernel", options_.kernelInitializer, options_.kernelRegularizer, options_.kernelConstraint);
  fields.weight("bias", options_.biasInitializer, options_.biasRegularizer, options_.biasConstraint);
  fields("activity_regularizer", options_.activityRegularizer);
  describeQuantization(fields, quantization_);
}

void EinsumDense::addWeights(const Shape& input, Builder& builder) const {
  const Equation equation(equation_);
  const int elided = equation.elidedAxes(input);
  const std::map<char, Dim> sizes = equation.sizesFor(input, outputShape_);
  const QuantizedWeight kernel = equation.storedKernel(quantization_, equation.kernelShape(sizes));
  WeightOptions weight = kernelOptions(options_);
  weight.initializer = equation.withFans(weight.initializer);
  kernel.add(weight, builder);
  if (options_.biasAxes) {
    const std::string& axes = *options_.biasAxes;
    if (axes.empty() || axes.find_first_not_of(equation.output) != std::string::npos) {
      fail<ValueError>("bias_axes must be letters of the output, but got {}", quote(axes));
    }
    builder.addWeight("bias", equation.alongOutput(equation.output.find_first_of(axes), axes, sizes, elided),
                      biasOptions(options_));
  }
  if (quantization_.mode == Quantization::Mode::Off) return;
  if (quantization_.mode == Quantization::Mode::Int4) return kernel.addScales({kernel.shape[1]}, builder);
  Shape scale = equation.alongOutput(0, equation.kernel, sizes, elided);
  for (int axis = 0; equation.dotsLead && axis < elided; ++axis) scale = Shape{1} + scale;
  kernel.addScales(scale, builder);
}

Tensor EinsumDense::transform(const Tensor& x, Context& context) const {
  const Equation equation(equation_);
  const Tensor input = roundedInput(quantization_, x, equation.summedAxes(x.rank()));
  const auto product = [&] {
    if (quantization_.mode == Quantization::Mode::Off) return ops::einsum(equation_, {input, context.weight("kernel")});
    const Shape shape = equation.kernelShape(equation.sizesFor(x.shape(), outputShape_));
    const QuantizedWeight stored = equation.storedKernel(quantization_, shape);
    const Tensor kernel = stored.read(context);
    return quantization_.mode == Quantization::Mode::Int4
               ? ops::einsum(equation_, {input, ops::reshape(stored.unscaled(kernel, context), shape)})
               : stored.unscaled(ops::einsum(equation_, {input, kernel}), context);
  };
  const Tensor y = product();
  return options_.biasAxes ? y + context.weight("bias") : y;
}

}  // namespace lamina
