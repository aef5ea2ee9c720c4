#include "training/step.hpp"

#include "core/memory.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {
namespace {

struct StepPlan final : ModelProgram {
  StepPlan(Device& device, StepTrace& traced, const Rounding& rounding)
      : ModelProgram(device, traced.trace, traced.evaluation, traced.outputs, rounding),
        objective(std::move(traced.objective)),
        update(std::move(traced.update)) {
    workspaceBytes = alignedSize(std::max(program().workspaceBytes(), update ? update->workspaceBytes() : 0));
    for (const TensorType& type : program().outputTypes()) outputBytes += alignedSize(byteCount(type));
    for (const State& state : states()) stateTypes.push_back(program().inputTypes()[state.input]);
  }

  Objective::Traced objective;
  std::optional<Update> update;
  std::int64_t workspaceBytes = 0;
  std::int64_t outputBytes = 0;
  std::vector<TensorType> stateTypes;
};

std::shared_ptr<const StepPlan> planFor(const Exercise& exercise, const Batch& batch, bool learns, const Pass& pass) {
  PlanKey key = exercise.keyFor(batch);
  key.device = &deviceOf(pass.device);
  key.rounding = pass.rounding;
  key.learns = learns;
  key.cluster = pass.cluster;
  for (std::size_t part = 0; part < key.types.size(); ++part) {
    for (const Tensor& tensor : *partsOf(batch)[part]) key.types[part].push_back(tensor.type());
  }
  for (const HeldVariable& held : variablesOf(*exercise.trainee.layer)) {
    key.trainable.insert(key.trainable.end(), {held.trainable, held.owner->isTrainable()});
  }
  const auto make = [&](const StateParts& restless) {
    StepTrace traced(exercise, key, restless);
    return std::make_shared<const StepPlan>(*key.device, traced, key.rounding);
  };
  return std::static_pointer_cast<const StepPlan>(
      stepsOf(*exercise.trainee.compilation->get()).plans.findOrMake(key, make));
}

bool areFinite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values(), [](float value) { return std::isfinite(value); });
}

/// One batch on its way through a plan. The outputs lie in the model's workspace too, since gradients are among them.
class StepRun {
 public:
  StepRun(const Trainee& trainee, const StepPlan& plan, BatchStates& states, Pass& pass)
      : plan_(&plan),
        pass_(&pass),
        states_(&states.of(plan.stateTypes)),
        device_(&deviceOf(pass.device)),
        queue_(&sharedQueue(*device_, pass.threads)),
        memory_(*trainee.workspaces, *device_, plan.workspaceBytes + plan.outputBytes) {
    std::int64_t offset = plan.workspaceBytes;
    for (const TensorType& type : plan.program().outputTypes()) {
      outputs_.push_back(memory_.buffer().slice(offset, byteCount(type)));
      offset += alignedSize(byteCount(type));
    }
  }

  /// Throws ValueError if a check fails.
  void compute(const Shard& shard, std::int64_t number, const Update::Operands& operands) {
    Tensors data;
    for (const TensorList* part : partsOf(shard.samples)) data.insert(data.end(), part->begin(), part->end());
    if (const Cluster* cluster = pass_->cluster) {
      data.push_back(Tensor::full({}, shard.fraction));
      number = number * cluster->size() + cluster->rank();
    }
    Tensors inputs = plan_->inputsFor(std::move(data), pass_->seed, number);
    for (std::size_t index = 0; index < states_->size(); ++index)
      inputs[plan_->states()[index].input] = (*states_)[index];
    auto next = inputs.end() - std::ssize(operands.replaced) - std::ssize(operands.clock);
    for (const Tensor* tensor : operands.replaced) *next++ = *tensor;
    std::ranges::copy(operands.clock, next);

    Buffers buffers;
    for (const Tensor& input : inputs) buffers.push_back(viewOn(*device_, input));
    plan_->program().bind(buffers, outputs_, memory_.buffer())->run(*queue_, pass_->profile);

    const Objective::Traced& objective = plan_->objective;
    while (tallies_.size() < objective.tallies.size()) tallies_.push_back(output(tallies_.size()));
    for (std::size_t index = 0; index < objective.checks.size(); ++index) {
      if (!output(tallies_.size() + index).values<bool>()[0]) throw ValueError(objective.checks[index].complaint);
    }
  }

  void checkUpdateIsFinite() const {
    if (areFinite(tallies_.back()) && areFinite(output(updateCheck()))) return;
    fail<ValueError>(
        "{} is not finite, so training stopped, with the weights from before this batch. Look for NaNs in the data, or "
        "lower the learning rate",
        areFinite(tallies_.back()) ? "an update" : "the loss");
  }

  void update(const Update::Operands& operands) const {
    const Buffers handedOver(outputs_.begin() + static_cast<std::ptrdiff_t>(updateCheck()) + 1,
                             outputs_.end() - std::ssize(*states_));
    plan_->update.value().run(operands, handedOver, memory_.buffer(), *queue_, pass_->profile);
  }

  /// Lets the batch count, and gives the objective's results.
  Tensors finish() {
    for (std::size_t index = 0; index < tallies_.size(); ++index) {
      pass_->totals.add(plan_->objective.tallies[index], tallies_[index].values());
    }
    for (std::size_t index = 0; index < states_->size(); ++index)
      (*states_)[index] = output(plan_->states()[index].output);
    Tensors results;
    for (std::size_t index = firstResult(); index < updateCheck(); ++index) results.push_back(output(index));
    return results;
  }

 private:
  Tensor output(std::size_t index) const {
    return copyOf(*device_, outputs_[index], plan_->program().outputTypes()[index]);
  }
  std::size_t firstResult() const { return plan_->objective.tallies.size() + plan_->objective.checks.size(); }
  std::size_t updateCheck() const { return firstResult() + plan_->objective.results.size(); }

  const StepPlan* plan_;
  Pass* pass_;
  Tensors* states_;
  Device* device_;
  Queue* queue_;
  Workspaces::Lease memory_;
  Buffers outputs_;
  Tensors tallies_;  // the loss' is the last
};

}  // namespace

StepCache& stepsOf(const Compilation& compilation) {
  StepCacheSlot& slot = *compilation.steps;
  std::call_once(slot.isFilled, [&] { slot.cache = std::make_shared<StepCache>(); });
  return *slot.cache;
}

Tensors& BatchStates::of(const std::vector<TensorType>& types) {
  const auto fits = [&](const Tensors& states) { return std::ranges::equal(states, types, {}, &Tensor::type); };
  if (const auto known = std::ranges::find_if(states_, fits); known != states_.end()) return *known;
  Tensors zeros;
  for (const TensorType& type : types) zeros.push_back(Tensor::zeros(type.shape));
  return states_.emplace_back(std::move(zeros));
}

std::optional<Tensors> learnStep(const Exercise& exercise, const Shard& shard, Pass& pass) {
  const Trainee& trainee = exercise.trainee;
  const std::shared_ptr<const Compilation> compilation = trainee.compilation->get();
  const std::shared_ptr<const StepPlan> plan = planFor(exercise, shard.samples, true, pass);
  const Update& update = plan->update.value();
  stepsOf(*compilation).plans.release(update.parts());  // so that they can be updated in place

  Change change;
  OptimizerState& state = change.set(*trainee.optimizerState, *trainee.optimizerState->get());
  const Update::Operands operands =
      update.operandsIn(change, state, compilation->optimizer().learningRate().at(state.iterations));
  StepRun run(trainee, *plan, stepsOf(*compilation).learning, pass);
  run.compute(shard, state.iterations, operands);
  run.checkUpdateIsFinite();
  const bool isTaken = change.commitAfter([&] {
    run.update(operands);
    ++state.iterations;
  });
  return isTaken ? std::optional(run.finish()) : std::nullopt;
}

void evaluateStep(const Exercise& exercise, const Shard& shard, std::int64_t number, BatchStates& states, Pass& pass) {
  const std::shared_ptr<const StepPlan> plan = planFor(exercise, shard.samples, false, pass);
  StepRun run(exercise.trainee, *plan, states, pass);
  run.compute(shard, number, {});
  run.finish();
}

}  // namespace lamina::detail
