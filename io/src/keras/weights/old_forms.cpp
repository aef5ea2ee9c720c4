#include "keras/weights/old_forms.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail {
namespace {

int gateCount(const Layer& owner) {
  const std::string kind = owner.className();
  return kind == "GRUCell" ? 3 : kind == "LSTMCell" || kind == "ConvLSTMCell" ? 4 : 0;
}

bool isConvolutionKernel(const HeldVariable& held) {
  return held.variable->name().ends_with("kernel") && held.owner->className().find("Conv") != std::string::npos;
}

/// From (outputs, inputs, sizes...).
Tensor withSizesFirst(const Tensor& kernel) { return ops::moveAxis(ops::moveAxis(kernel, 1, -1), 0, -1); }

Tensor keras1Kernel(const HeldVariable& held, Tensor kernel) {
  const Shape& wanted = held.variable->type().shape;
  if (held.owner->className() == "Conv1D" && kernel.rank() == 4) {  // its order changed in Keras 1.1
    const bool isInOrder = kernel.shape() == Shape{wanted[0], 1, wanted[1], wanted[2]};
    return ops::squeeze(isInOrder ? kernel : withSizesFirst(kernel), 1);
  }
  if (held.owner->config().at("data_format") == "channels_first") kernel = withSizesFirst(kernel);
  return held.owner->className() == "Conv2DTranspose" ? ops::moveAxis(kernel, -1, -2) : kernel;
}

/// cuDNN keeps each gate's matrix transposed, and Keras reshaped the input's rather than transposing it back.
Tensor fromCuDnn(const Tensor& kernel, int gates) {
  Tensors blocks = ops::split(kernel, gates, -1);
  for (Tensor& block : blocks)
    block = ops::transpose(ops::reshape(block, {block.shape()[1], block.shape()[0]}), {1, 0});
  return ops::concatenate(blocks, -1);
}

class Converter {
 public:
  Converter(const std::vector<const HeldVariable*>& variables, std::vector<StoredArray> arrays,
            const Conventions& conventions)
      : variables_(&variables), arrays_(std::move(arrays)), conventions_(conventions) {}

  /// How many arrays the variables take.
  std::size_t plan() {
    std::size_t next = 0;
    for (std::size_t index = 0; index < variables_->size();) {
      const HeldVariable& held = *(*variables_)[index];
      const bool startsLayer = held.variable->name() == "kernel";
      if (startsLayer && hasSeparateGates(held, next)) {
        next = planGates(gateCount(*held.owner), next);
        index += 3;
        continue;
      }
      if (startsLayer && held.owner->className() == "Highway" && next + 2 < arrays_.size() &&
          shapeOf(next + 1).rank() == 1) {
        std::swap(arrays_[next + 1], arrays_[next + 2]);  // until Keras 1.2, the bias came before the gate's kernel
      }
      sources_.push_back({next++});
      ++index;
    }
    return next;
  }

  const StoredArray& firstArray(std::size_t index) const { return arrays_[sources_[index][0]]; }

  /// Nothing if the array is to be taken as it is.
  std::optional<Tensor> convert(std::size_t index) const {
    const HeldVariable& held = *(*variables_)[index];
    if (isFromCuDnn(index)) {
      const Tensor stored = read(index, sources_[index][0]);
      if (held.variable->name() != "bias") return fromCuDnn(stored, gateCount(*held.owner));
      const Tensor halves = ops::reshape(stored, {2, -1});
      return gateCount(*held.owner) == 3 ? halves : ops::sum(halves, {0});
    }
    if (conventions_.storesDeviations && held.variable->name() == "moving_variance") {
      const auto epsilon = held.owner->config().get<float>("epsilon");
      return ops::square(read(index, sources_[index][0]) + epsilon) - epsilon;
    }
    const bool isKernel = isConvolutionKernel(held) && (conventions_.isKeras1 || conventions_.isTheano);
    if (!isKernel && sources_[index].size() == 1) return std::nullopt;
    Tensors parts;
    for (const std::size_t source : sources_[index]) {
      parts.push_back(isKernel ? reordered(held, read(index, source)) : read(index, source));
    }
    return ops::concatenate(parts, -1);
  }

 private:
  Shape shapeOf(std::size_t array) const { return arrays_[array].shape(); }

  bool hasSeparateGates(const HeldVariable& kernel, std::size_t next) const {
    const int gates = gateCount(*kernel.owner);
    return conventions_.isKeras1 && gates != 0 && next < arrays_.size() &&
           shapeOf(next).product() * gates == kernel.variable->type().shape.product() &&
           kernel.owner->config().get<bool>("use_bias");
  }

  /// Each gate has a kernel, a recurrent kernel and a bias. An LSTM's candidate came before its forget gate.
  std::size_t planGates(int gates, std::size_t first) {
    const std::vector<std::size_t> order =
        gates == 4 ? std::vector<std::size_t>{0, 2, 1, 3} : std::vector<std::size_t>{0, 1, 2};
    for (std::size_t role = 0; role < 3; ++role) {
      std::vector<std::size_t>& parts = sources_.emplace_back();
      for (const std::size_t gate : order) parts.push_back(first + 3 * gate + role);
    }
    return first + 3 * order.size();
  }

  /// Only the bias tells, which is a vector of twice the usual length.
  bool isFromCuDnn(std::size_t index) const {
    const Layer* owner = (*variables_)[index]->owner;
    if (gateCount(*owner) == 0 || owner->className() == "ConvLSTMCell") return false;
    while ((*variables_)[index]->variable->name() != "bias") {
      ++index;
      if (index == variables_->size() || (*variables_)[index]->owner != owner) return false;
    }
    return shapeOf(sources_[index][0]) == Shape{(*variables_)[index]->variable->type().shape.back() * 2};
  }

  Tensor read(std::size_t index, std::size_t array) const {
    const Variable& variable = *(*variables_)[index]->variable;
    if (shapeOf(array).elementCount() / 2 > variable.type().shape.elementCount()) {
      fail<FormatError>("its weight {} has the shape {}, but the file's {} has {}", quote(variable.name()),
                        variable.type().shape, quote(arrays_[array].path), shapeOf(array));
    }
    return arrays_[array].read(DType::Float32);
  }

  Tensor reordered(const HeldVariable& held, Tensor kernel) const {
    if (conventions_.isKeras1) kernel = keras1Kernel(held, kernel);
    // Theano's convolutions flip their kernels. For the depthwise ones, Keras undid that.
    const bool flips = conventions_.isTheano && held.owner->className().starts_with("Conv");
    for (int axis = 0; flips && axis < kernel.rank() - 2; ++axis) kernel = ops::flip(kernel, axis);
    return kernel;
  }

  const std::vector<const HeldVariable*>* variables_;
  std::vector<StoredArray> arrays_;
  Conventions conventions_;
  std::vector<std::vector<std::size_t>> sources_;  // for each variable, the arrays that make it
};

}  // namespace

bool isFromKeras1(const std::optional<std::string>& version, const std::vector<std::string>& names) {
  if (version) return version->starts_with("1.");
  // A later file may have lost its attributes, but not these words.
  return std::ranges::none_of(names, [](std::string_view name) {
    return name.find("kernel") != std::string_view::npos || name.find("moving_") != std::string_view::npos;
  });
}

void assignConverted(const Layer& layer, const std::vector<const HeldVariable*>& variables,
                     const std::vector<StoredArray>& arrays, const Conventions& conventions, Assignments& assignments) {
  Converter converter(variables, arrays, conventions);
  if (!assignments.acceptsCount(layer, converter.plan(), arrays.size())) return;
  for (std::size_t index = 0; index < variables.size(); ++index) {
    const std::optional<Tensor> converted =
        withContext([&] { return label(layer); }, [&] { return converter.convert(index); });
    assignments.add(layer, variables[index]->variable, converter.firstArray(index), converted);
  }
}

}  // namespace lamina::detail
