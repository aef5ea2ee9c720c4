#pragma once

#include "training/step_trace.hpp"

namespace lamina::detail {

/// A compiled model, with its losses and metrics.
class ModelExercise final : public Exercise {
 public:
  explicit ModelExercise(const Model& model) : Exercise(traineeOf(model)), model_(&model) {}

  PlanKey keyFor(const Batch& batch) const override;
  Objective::Traced score(Evaluation& evaluation, const Batch& batch, bool learns, const Share& share) const override;

 private:
  const Model* model_;
};

}  // namespace lamina::detail
