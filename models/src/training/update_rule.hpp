#pragma once

#include <lamina/models/optimizers.hpp>

#include "models/compilation.hpp"

#include <functional>
#include <vector>

namespace lamina::detail {

/// One weight on its way through an optimizer, which replaces `weight` and `slots`.
struct WeightUpdate {
  Tensor weight;
  Tensor gradient;
  Tensors slots;
};

/// What all the weights of one step share.
struct UpdateClock {
  Tensor rate;
  Tensor step;  ///< From 1
  Tensors shared;
};

/// What an optimizer computes, in ops.
class UpdateRule {
 public:
  /// The part that differs between the classes.
  struct Method {
    /// The initial value of each slot. Keras stores one group for all the weights before the next group.
    std::vector<std::vector<float>> slotGroups;
    std::function<void(WeightUpdate&, const UpdateClock&)> update;
    Tensors shared{};
    std::function<void(UpdateClock&)> tick{};
    bool ignoresZeros = false;  ///< Where a gradient is zero, it changes neither the weight nor a slot
  };

  /// Throws ValueError for a class or an option that lamina lacks.
  explicit UpdateRule(const Optimizer& optimizer);

  void clip(const std::vector<Tensor*>& gradients) const;
  /// After that, once for a step.
  void tick(UpdateClock& clock) const;
  /// And then for each weight: decays it, and takes the step.
  void apply(WeightUpdate& at, const UpdateClock& clock) const;
  /// Whether it need only be applied to the rows that have a gradient.
  bool isSparse() const { return method_.ignoresZeros && weightDecay_ == 0; }

  /// Of a variable's slots or, for null, of the tensors that all share.
  std::vector<TensorType> stateTypes(const Variable* variable) const;

  // These fill in initial values.
  Tensors& slotsOf(const VariablePtr& variable, OptimizerState& state) const;
  Tensors& sharedOf(OptimizerState& state) const;

  const std::vector<std::vector<float>>& slotGroups() const { return method_.slotGroups; }

 private:
  Method method_;
  double weightDecay_ = 0;
  Clipping clipping_;
};

}  // namespace lamina::detail
