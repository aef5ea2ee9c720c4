#pragma once

#include <lamina/models/train_step.hpp>

#include "core/workspace.hpp"
#include "models/compilation.hpp"

namespace lamina::detail {

/// A compiled model or a TrainStep: what an optimizer changes, and where that optimizer is kept.
struct Trainee {
  const Layer* layer;
  const Versioned<Compilation>* compilation;
  const Versioned<OptimizerState>* optimizerState;
  Workspaces* workspaces;

  /// For an Instant.
  std::vector<StatePartPtr> parts() const;
};

Trainee traineeOf(const Model& model);
Trainee traineeOf(const TrainStep& step);

/// Gives the trainable weights their moving averages, if the optimizer keeps any.
void adoptAverages(const Trainee& trainee);

/// Keeps the optimizer's state. Throws ValueError for a bad rate.
void changeLearningRate(const Trainee& trainee, const LearningRate& rate);
double learningRateOf(const Trainee& trainee);

}  // namespace lamina::detail
