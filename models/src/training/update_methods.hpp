// What each class of optimizer computes, in ops.
#pragma once

#include <lamina/core/tensor.hpp>

#include "training/option_reader.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

/// One weight on its way through an optimizer, which replaces `weight` and `slots`.
struct WeightUpdate {
  Tensor weight;
  Tensor gradient;
  Tensors slots;
  std::string_view path;
};

/// What all the weights of one step share.
struct UpdateClock {
  Tensor rate;
  Tensor step;  ///< From 1
  Tensors shared;
};

/// A tensor that an optimizer keeps for one weight.
struct OptimizerSlot {
  TensorType type;
  std::optional<float> initial = 0;  ///< Without one, it starts as the weight
};

/// Keras stores one group for all the weights before the next group.
using SlotGroups = std::vector<std::vector<OptimizerSlot>>;
using SlotsOfWeight = std::function<SlotGroups(const Shape& weight, std::string_view path)>;

struct UpdateMethod {
  SlotsOfWeight slots;
  std::function<void(WeightUpdate&, const UpdateClock&)> update;
  Tensors shared{};
  std::function<void(UpdateClock&)> tick{};
  bool ignoresZeros = false;  ///< Where a gradient is zero, it changes neither the weight nor a slot
};

std::vector<std::string> optimizerClasses();

/// Takes the class' own options. Throws ValueError for a class that lamina lacks.
UpdateMethod updateMethodOf(const std::string& className, OptionReader& options);

}  // namespace lamina::detail
