#pragma once

#include <lamina/models/optimizers.hpp>

#include "models/compilation.hpp"
#include "training/update_methods.hpp"

#include <functional>
#include <span>
#include <vector>

namespace lamina::detail {

/// An optimizer's method, with what all the classes share: clipping, decay, accumulating and averaging.
class UpdateRule {
 public:
  /// Throws ValueError for a class or an option that lamina lacks.
  explicit UpdateRule(const Optimizer& optimizer);

  /// The scalars that depend on how many batches came before.
  Tensors clockAfter(std::int64_t iterations, double rate) const;

  /// Traces a step. It calls `done` after each weight, so that only one's new values need be in memory at a time.
  void apply(std::span<WeightUpdate> updates, const Tensors& clock, Tensors& shared,
             const std::function<void(std::size_t)>& done) const;

  /// Whether it need only be applied to the rows that have a gradient.
  bool isSparse() const { return method_.ignoresZeros && weightDecay_ == 0 && ownSlots() == 0; }
  /// Whether the first slot of each weight is its moving average.
  bool averages() const { return ema_.momentum != 0; }

  SlotGroups slotGroupsOf(const Variable& variable, std::string_view path) const;
  const Tensors& initialShared() const { return method_.shared; }

  // These fill in initial values.
  Tensors& slotsOf(const VariablePtr& variable, std::string_view path, OptimizerState& state) const;
  Tensors& sharedOf(OptimizerState& state) const;

 private:
  bool accumulates() const { return batchesPerStep_ > 1; }
  /// The average and then the accumulated gradient come before the method's slots.
  std::ptrdiff_t ownSlots() const { return (averages() ? 1 : 0) + (accumulates() ? 1 : 0); }

  Tensor gradientToFollow(const WeightUpdate& at) const;
  Tensor clipped(const Tensor& gradient, const std::optional<Tensor>& globalFactor) const;
  void applyToOne(WeightUpdate& at, const Tensor& gradient, const UpdateClock& clock, const Tensors& switches) const;

  UpdateMethod method_;
  double weightDecay_ = 0;
  Clipping clipping_;
  Ema ema_;
  int batchesPerStep_ = 1;
};

}  // namespace lamina::detail
