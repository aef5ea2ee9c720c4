#include "training/model_exercise.hpp"

#include "inference/batches.hpp"
#include "layers/ambience.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

namespace lamina::detail {

PlanKey ModelExercise::keyFor(const Batch& batch) const {
  return {.variant = variantOf(*model_),
          .textLengths = measureTexts(*model_, batch.inputs),
          .layerCalls = ModelGraph::of(*model_).steps().size()};
}

Objective::Traced ModelExercise::score(Evaluation& evaluation, const Batch& batch, bool learns,
                                       const Share& share) const {
  const MaskedTensors predictions = runModel(*model_, evaluation, batch.inputs, learns);
  addPenalties(evaluation);
  const Objective objective(*model_, trainee.compilation->get()->options);
  const Ambience forLosses(evaluation, LayerAccess::state(*model_), Ambience::Welcome::Traced);
  return objective.trace(predictions, batch, AddedMeasures(evaluation.measures), share);
}

}  // namespace lamina::detail
