#include "training/step.hpp"

#include <lamina/core/ops.hpp>

#include "core/backpropagation.hpp"
#include "core/staging.hpp"
#include "inference/predictor.hpp"
#include "layers/penalties.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {
namespace {

// A full and a last batch, for training and for validation, and a few more for sequences of varying length.
constexpr std::size_t cachedSteps = 8;

template <class AnyBatch>
auto partsOf(AnyBatch& batch) {
  return std::array{&batch.inputs, &batch.targets, &batch.sampleWeight};
}

bool areFinite(std::span<const float> values) {
  // Counting, unlike a search, is vectorised.
  return std::ranges::count_if(values, [](float value) { return !std::isfinite(value); }) == 0;
}

}  // namespace

void Totals::add(const Objective::Tally& tally, std::span<const float> sums) {
  Total& total = totals_[tally.name];
  if (total.sums.empty()) total = {std::vector<double>(sums.size()), tally.result};
  std::ranges::transform(total.sums, sums, total.sums.begin(), std::plus());
}

Logs Totals::logs() const {
  Logs logs;
  for (const auto& [name, total] : totals_) logs[name] = total.result(total.sums);
  return logs;
}

class TrainingStep::Tracer {
 public:
  Tracer(TrainingStep& step, const Model& model)
      : step_(&step),
        model_(&model),
        compilation_(ModelGraph::of(model).compilation().get()),
        variables_(variablesOf(model)) {}

  std::shared_ptr<const Plan> compilePlan() {
    const Signature& signature = step_->signature_;
    Batch batch;
    for (std::size_t part = 0; part < signature.types.size(); ++part) {
      for (const TensorType& type : signature.types[part]) partsOf(batch)[part]->push_back(trace_.input(type));
    }
    if (signature.cluster != nullptr) {
      share_ = {*signature.cluster, feed({}, [](const Run& run) { return Tensor::full({}, run.fraction); })};
    }
    if (signature.learns) bindVariables();
    evaluation_.expectTextLengths(signature.textLengths);
    const MaskedTensors predictions = runModel(*model_, evaluation_, batch.inputs, signature.learns);
    Objective::Traced& objective = step_->objective_;
    objective = Objective(*model_, compilation_->options)
                    .trace(predictions, batch, {penalties(), evaluation_.metrics()}, share_);
    for (const Objective::Tally& tally : objective.tallies) outputs_.push_back(tally.sums);
    for (const Objective::Check& check : objective.checks) outputs_.push_back(check.holds);
    if (signature.learns) learn(objective.minimised);

    step_->carryover_ = {evaluation_, outputs_};
    return compile(trace_, outputs_);
  }

 private:
  Tensor feed(const TensorType& type, std::function<Tensor(Run&)> read) {
    step_->feeds_.push_back({trace_.inputCount(), std::move(read)});
    return trace_.input(type);
  }

  void commit(const Tensor& value, std::function<void(const Tensor&, Run&)> write) {
    step_->commits_.push_back({outputs_.size(), std::move(write)});
    outputs_.push_back(value);
  }

  /// The optimizer's tensors for a variable or, without one, those that all share.
  auto homeOf(const VariablePtr& variable) const {
    return [rule = &step_->rule_.value(), variable](Run& run) -> Tensors& {
      return variable ? rule->slotsOf(variable, run.state) : rule->sharedOf(run.state);
    };
  }

  Tensors feedState(const VariablePtr& variable) {
    Tensors traced;
    for (const TensorType& type : step_->rule_.value().stateTypes(variable.get())) {
      traced.push_back(
          feed(type, [home = homeOf(variable), index = traced.size()](Run& run) { return home(run)[index]; }));
    }
    return traced;
  }

  void commitState(const VariablePtr& variable, const Tensors& values) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      commit(values[index],
             [home = homeOf(variable), index](const Tensor& value, Run& run) { home(run)[index] = value; });
    }
  }

  /// Frozen layers keep their weights as constants, which are packed and fused as for inference.
  void bindVariables() {
    for (const HeldVariable& held : variables_) {
      const VariablePtr& variable = held.variable;
      if (!held.trainable && (variable->options().trainable || !held.owner->isTrainable())) continue;
      const Tensor input = feed(variable->type(), [variable](const Run&) { return variable->value(); });
      evaluation_.bind(variable, input);
      if (!held.trainable || variable->type().dtype != DType::Float32) continue;
      learned_.push_back(&held);
      learnedInputs_.push_back(input);
    }
  }

  Tensors penalties() {
    Tensors all = evaluation_.losses();
    for (const HeldVariable& held : variables_) {
      const Regularizer& regularizer = held.variable->options().regularizer;
      if (!held.trainable || !regularizer) continue;
      all.push_back(
          withContext(quote(held.path), [&] { return penalty(regularizer, evaluation_.read(held.variable)); }));
    }
    return all;
  }

  void learn(const Tensor& loss) {
    const Gradients gradients = backpropagate({loss}, {Tensor::full({}, 1)}, learnedInputs_);
    const UpdateRule& rule = step_->rule_.emplace(compilation_->optimizer());
    std::vector<const HeldVariable*> moved;  // as in Keras, a weight that the loss does not depend on is left alone
    std::vector<WeightUpdate> updates;
    for (std::size_t index = 0; index < learned_.size(); ++index) {
      if (!gradients[index]) continue;
      const VariablePtr& variable = moved.emplace_back(learned_[index])->variable;
      updates.push_back({evaluation_.read(variable), share_.combine(*gradients[index]), feedState(variable)});
    }
    if (updates.empty() && evaluation_.updates().empty()) throw ValueError("the loss depends on no trainable weight");

    UpdateClock clock{
        feed({}, [](const Run& run) { return Tensor::full({}, static_cast<float>(run.learningRate)); }),
        feed({}, [](const Run& run) { return Tensor::full({}, static_cast<float>(run.state.iterations + 1)); }),
        feedState(nullptr)};
    rule.apply(updates, clock);
    commitState(nullptr, clock.shared);

    std::map<VariablePtr, Tensor> newValues;
    for (const auto& [variable, value] : evaluation_.updates()) {
      newValues[variable] = value.dtype() == DType::Float32 ? share_.combine(share_.ofMean(value)) : value;
    }
    for (std::size_t index = 0; index < updates.size(); ++index) {
      const VariablePtr& variable = moved[index]->variable;
      const Constraint& constraint = variable->options().constraint;
      const Tensor& weight = updates[index].weight;
      newValues[variable] =
          constraint ? withContext(quote(moved[index]->path), [&] { return constrain(constraint, weight); }) : weight;
      commitState(variable, updates[index].slots);
    }
    for (const auto& entry : newValues) {
      commit(entry.second,
             [variable = entry.first](const Tensor& value, Run& run) { variable->assign(value, run.change); });
    }
  }

  TrainingStep* step_;
  const Model* model_;
  std::shared_ptr<const Compilation> compilation_;
  std::vector<HeldVariable> variables_;
  Share share_;
  Trace trace_;
  Evaluation evaluation_ = Evaluation::withLosses(trace_);
  std::vector<const HeldVariable*> learned_;
  Tensors learnedInputs_;
  Tensors outputs_;
};

TrainingStep::TrainingStep(const Model& model, Signature signature) : signature_(std::move(signature)) {
  executor_ = std::make_unique<Executor>(Tracer(*this, model).compilePlan());
}

TrainingStep& TrainingStep::of(TrainingSteps& steps, const Model& model, const Batch& batch, bool learns,
                               Cluster* cluster) {
  Signature signature{.variant = variantOf(model),
                      .learns = learns,
                      .layerCalls = ModelGraph::of(model).steps().size(),
                      .cluster = cluster};
  for (std::size_t part = 0; part < signature.types.size(); ++part) {
    for (const Tensor& tensor : *partsOf(batch)[part]) signature.types[part].push_back(tensor.type());
  }
  signature.textLengths = measureTexts(model, batch.inputs, signature.types[0], 0);
  for (const HeldVariable& held : variablesOf(model)) {
    signature.trainable.insert(signature.trainable.end(), {held.trainable, held.owner->isTrainable()});
  }

  steps.remove_if([&](const auto& step) { return !step->carryover_.isCurrent(); });
  const auto found = std::ranges::find_if(steps, [&](const auto& step) { return step->signature_ == signature; });
  if (found != steps.end()) {
    steps.splice(steps.begin(), steps, found);
  } else {
    if (steps.size() == cachedSteps) steps.pop_back();
    steps.push_front(std::make_shared<TrainingStep>(model, std::move(signature)));
  }
  return *steps.front();
}

std::span<const float> TrainingStep::floats(std::size_t output) const {
  const TensorType& type = executor_->outputTypes()[output];
  if (type.dtype != DType::Float32) return {};
  return {static_cast<const float*>(executor_->output(output)), static_cast<std::size_t>(type.shape.elementCount())};
}

void TrainingStep::checkResults() const {
  std::size_t output = objective_.tallies.size();
  const std::span<const float> loss = floats(output - 1);
  for (const Objective::Check& check : objective_.checks) {
    if (!*static_cast<const bool*>(executor_->output(output++))) throw ValueError(check.complaint);
  }
  if (!signature_.learns) return;
  const auto staysFinite = [this](const Commit& commit) { return areFinite(floats(commit.output)); };
  if (areFinite(loss) && std::ranges::all_of(commits_, staysFinite)) return;
  fail<ValueError>(
      "{} is not finite, so training stopped, with the weights from before this batch. Look for NaNs in the data, or "
      "lower the learning rate",
      areFinite(loss) ? "an update" : "the loss");
}

bool TrainingStep::run(const Model& model, const Shard& shard, std::int64_t seed, ThreadPool& pool, Totals& totals) {
  const ModelGraph& graph = ModelGraph::of(model);
  Run run{.fraction = shard.fraction};
  if (signature_.learns) {
    run.state = *graph.optimizerState().get();
    run.learningRate = graph.compilation().get()->optimizer().learningRate().at(run.state.iterations);
  }
  const auto fill = [this](std::size_t input, const Tensor& value) {
    stage(value, 0, value.shape().elementCount(), executor_->input(input));
  };
  std::size_t input = 0;
  for (const TensorList* part : partsOf(shard.samples)) {
    for (const Tensor& tensor : *part) fill(input++, tensor);
  }
  for (const Feed& feed : feeds_) fill(feed.input, feed.read(run));
  std::int64_t& clock = signature_.learns ? run.state.iterations : runs_;
  const Cluster* cluster = signature_.cluster;
  const std::int64_t draw = cluster != nullptr ? clock * cluster->size() + cluster->rank() : clock;
  carryover_.setRandomKey(*executor_, seed, draw);

  executor_->run(pool);
  checkResults();

  ++clock;
  for (const Commit& commit : commits_) {
    TensorAssembly value;
    value.append(executor_->outputTypes()[commit.output], executor_->output(commit.output));
    commit.write(value.finish(), run);
  }
  if (signature_.learns) run.change.set(graph.optimizerState(), std::move(run.state));
  if (!run.change.commitUnlessOvertaken()) return false;
  for (std::size_t index = 0; index < objective_.tallies.size(); ++index) {
    totals.add(objective_.tallies[index], floats(index));
  }
  carryover_.keepStates(*executor_);
  return true;
}

}  // namespace lamina::detail
