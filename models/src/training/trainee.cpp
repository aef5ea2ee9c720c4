#include "models/trainee.hpp"

#include "models/model_graph.hpp"
#include "training/update_rule.hpp"

namespace lamina::detail {

std::vector<StatePartPtr> Trainee::parts() const {
  std::vector<StatePartPtr> parts = statePartsOf(*layer);
  parts.insert(parts.end(), {compilation->part(), optimizerState->part()});
  return parts;
}

Trainee traineeOf(const Model& model) {
  ModelGraph& graph = ModelGraph::of(model);
  return {&model, &graph.compilation(), &graph.optimizerState(), &graph.workspaces()};
}

void adoptAverages(const Trainee& trainee) {
  for (Change change;;) {
    const Instant instant(trainee.parts());
    if (!UpdateRule(trainee.compilation->get()->optimizer()).averages()) return;
    const std::shared_ptr<const OptimizerState> state = trainee.optimizerState->get();
    for (const HeldVariable& held : variablesOf(*trainee.layer)) {
      const auto slots = state->slots.find(held.variable);
      if (held.trainable && slots != state->slots.end()) held.variable->assign(slots->second[0], change);
    }
    if (change.commitUnlessOvertaken()) return;
  }
}

void changeLearningRate(const Trainee& trainee, const LearningRate& rate) {
  for (Change change;;) {
    const Instant instant({trainee.compilation->part()});
    Compilation changed = *trainee.compilation->get();
    changed.options.optimizer.value().setLearningRate(rate);
    UpdateRule{changed.optimizer()};  // refuses a bad rate
    change.set(*trainee.compilation, std::move(changed));
    if (change.commitUnlessOvertaken()) return;
  }
}

double learningRateOf(const Trainee& trainee) {
  const Instant instant({trainee.compilation->part(), trainee.optimizerState->part()});
  return trainee.compilation->get()->optimizer().learningRate().at(trainee.optimizerState->get()->iterations);
}

}  // namespace lamina::detail
