// What a layer's `build` and `forward` are given to work with.
#pragma once

#include <lamina/core/tensor.hpp>
#include <lamina/layers/initializers.hpp>
#include <lamina/layers/regularizers.hpp>
#include <lamina/layers/symbol.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {
class Evaluation;
struct LayerAccess;
struct LayerState;
}  // namespace lamina::detail

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A boolean tensor that is false at the steps to skip, or nothing if there are none.
using Mask = std::optional<Tensor>;
using Masks = std::vector<Mask>;

struct WeightOptions {
  Initializer initializer = "glorot_uniform";
  DType dtype = DType::Float32;
  bool trainable = true;
  Regularizer regularizer{};
  Constraint constraint{};
};

/// Takes a layer's declarations. Nothing is allocated until a weight is first read.
class Builder {
 public:
  /// Declares a weight. As in Keras, those that can be trained are listed and saved before the others.
  void addWeight(std::string name, const Shape& shape, const WeightOptions& options = {});
  /// Declares a layer that `forward` will call. For Keras' files to fit, `name` is the attribute's name in Python.
  void addLayer(std::string name, const Layer& layer);

 private:
  friend struct detail::LayerAccess;

  explicit Builder(detail::LayerState& state) : state_(&state) {}

  detail::LayerState* state_;
};

/// One call of a layer: everything that `forward` may depend on beside its inputs, and its only way to have an effect.
class Context {
 public:
  /// One of the weights that `build` declared. A weight that is read in any other way is traced as a constant.
  Tensor weight(std::string_view name) const;
  /// True in `fit`, and in a call that is fixed to training.
  bool training() const { return training_; }
  /// The mask that came with each input.
  const Masks& masks() const { return masks_; }
  const Mask& mask(std::size_t input = 0) const { return masks_.at(input); }
  /// A layer that never asks for this refuses calls that give one.
  const Tensors& initialState();
  /// All the call's options. A layer that never asks for them refuses calls with those for attention.
  const ForwardOptions& options();

  /// Numbers in [0, 1) that are new in each run.
  Tensor randomUniform(const Shape& shape, std::optional<std::int64_t> seed = {});
  /// Likewise, with a mean of 0 and a standard deviation of 1.
  Tensor randomNormal(const Shape& shape, std::optional<std::int64_t> seed = {});

  /// Gives a weight a new value once the step is over. `predict` and Sessions discard it.
  void update(std::string_view weight, const Tensor& value);
  /// Adds a scalar to the loss that training minimises.
  void addLoss(const Tensor& loss);

  /// A layer that `build` declared under this name.
  const Layer& layer(std::string_view name) const;
  /// Runs a layer that `build` declared.
  Tensors invoke(const Layer& layer, const Tensors& inputs, const ForwardOptions& options = {});
  /// As `invoke`, for one input and one output.
  Tensor call(const Layer& layer, const Tensor& input, const ForwardOptions& options = {});

 private:
  friend class detail::Evaluation;

  Context() = default;

  detail::Evaluation* evaluation_ = nullptr;
  detail::LayerState* state_ = nullptr;
  const ForwardOptions* options_ = nullptr;
  Masks masks_;
  bool training_ = false;
  bool stateWasRead_ = false;
  bool optionsWereRead_ = false;
  std::optional<Masks> outputMasks_;  // set by a layer that learns them from the layers inside it
  std::map<std::size_t, Mask> leftOnInputs_;
};

}  // namespace lamina
LAMINA_END_PUBLIC
