#pragma once

#include "training/step_trace.hpp"
#include "training/totals.hpp"

namespace lamina::detail {

/// What stateful layers carry from one batch to the next. Batches of another size have states of their own.
class BatchStates {
 public:
  /// They start as zeros.
  Tensors& of(const std::vector<TensorType>& types);
  void reset() { states_.clear(); }

 private:
  std::list<Tensors> states_;
};

/// The plans that were made for one call to `compile`.
struct StepCache {
  PlanCache plans;
  BatchStates learning;  ///< For the one thread that may train the model
};

StepCache& stepsOf(const Compilation& compilation);

/// What the batches of one pass share.
struct Pass {
  std::int64_t seed = 0;
  int threads = 0;
  DeviceType device = DeviceType::Cpu;
  Cluster* cluster = nullptr;
  Rounding rounding{};
  Totals totals{};
  std::vector<StepProfile>* profile = nullptr;
};

// These two run inside an Instant of the trainee's parts, and add to the totals.

/// Gives the objective's results, or nothing if another thread changed what it learns before it could. It then changes
/// nothing, nor if it throws, as it does for a loss or a weight that is not finite.
[[nodiscard]] std::optional<Tensors> learnStep(const Exercise& exercise, const Shard& shard, Pass& pass);

/// Batches with the same `number` draw the same random numbers.
void evaluateStep(const Exercise& exercise, const Shard& shard, std::int64_t number, BatchStates& states, Pass& pass);

}  // namespace lamina::detail
