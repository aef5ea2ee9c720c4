#pragma once

#include "inference/plan_cache.hpp"
#include "training/objective.hpp"
#include "training/update.hpp"

namespace lamina::detail {

/// The inputs, the targets and the sample weights.
template <class AnyBatch>
auto partsOf(AnyBatch& batch) {
  return std::array{&batch.inputs, &batch.targets, &batch.sampleWeight};
}

/// The trace of what happens to a batch: the model, its losses and metrics, and if it learns, the gradients. Its first
/// inputs are the batch and then, in a cluster, this process' fraction of that. Its last are the update's operands.
struct StepTrace {
  StepTrace(const Model& model, const PlanKey& key, const StateParts& restless);
  StepTrace(const StepTrace&) = delete;
  StepTrace& operator=(const StepTrace&) = delete;
  ~StepTrace() = default;

  Trace trace;
  Evaluation evaluation = Evaluation::withLosses(trace);
  Objective::Traced objective;
  std::optional<Update> update;
  /// The objective's tallies and its checks. Then, with an update, the check of that and what it is handed.
  Tensors outputs;
};

}  // namespace lamina::detail
