#pragma once

#include "inference/plan_cache.hpp"
#include "models/trainee.hpp"
#include "training/objective.hpp"
#include "training/update.hpp"

namespace lamina::detail {

/// The inputs, the targets and the sample weights.
template <class AnyBatch>
auto partsOf(AnyBatch& batch) {
  return std::array{&batch.inputs, &batch.targets, &batch.sampleWeight};
}

/// What a trainee does with a batch.
class Exercise {
 public:
  explicit Exercise(const Trainee& subject) : trainee(subject) {}
  virtual ~Exercise() = default;

  /// With what a plan depends on beside the batch's types, the pass and what is trainable.
  virtual PlanKey keyFor(const Batch& batch) const = 0;
  virtual Objective::Traced score(Evaluation& evaluation, const Batch& batch, bool learns,
                                  const Share& share) const = 0;

  Trainee trainee;

 protected:
  /// Those of the trainable weights' regularizers, after the way forward.
  void addPenalties(Evaluation& evaluation) const;
};

/// The trace of what happens to a batch: the model, its losses and metrics, and if it learns, the gradients. Its first
/// inputs are the batch and then, in a cluster, this process' fraction of that. Its last are the update's operands.
struct StepTrace {
  StepTrace(const Exercise& exercise, const PlanKey& key, const StateParts& restless);
  StepTrace(const StepTrace&) = delete;
  StepTrace& operator=(const StepTrace&) = delete;
  ~StepTrace() = default;

  Trace trace;
  Evaluation evaluation = Evaluation::withLosses(trace);
  Objective::Traced objective;
  std::optional<Update> update;
  /// The objective's tallies, checks and results. Then, with an update, the check of that and what it is handed.
  Tensors outputs;
};

}  // namespace lamina::detail
