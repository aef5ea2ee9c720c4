// The members of Model that train it.
#include <lamina/models/model.hpp>

#include "core/random.hpp"
#include "inference/batches.hpp"
#include "models/model_graph.hpp"
#include "models/profile.hpp"
#include "training/model_exercise.hpp"
#include "training/progress.hpp"
#include "training/samples.hpp"
#include "training/step.hpp"

#include <cmath>

namespace lamina {

using namespace detail;

namespace {

void checkIsCompiled(const Model& model) {
  if (!model.isCompiled()) fail<ValueError>("the model {} is not compiled", quote(model.name()));
}

std::shared_ptr<const Compilation> compilationOf(const Model& model) {
  checkIsCompiled(model);
  return ModelGraph::of(model).compilation().get();
}

std::unique_lock<std::recursive_mutex> claimTraining(const Model& model) {
  std::unique_lock claim(ModelGraph::of(model).trainingMutex(), std::try_to_lock);
  if (!claim) fail<ValueError>("another thread is training the model {}", quote(model.name()));
  return claim;
}

/// False if another thread's change came first.
bool tryToLearn(const Model& model, const Shard& shard, Pass& pass, bool startsAfresh) {
  const Instant instant(wholeStateOf(model));
  const std::shared_ptr<const Compilation> compilation = compilationOf(model);
  if (!compilation->stateProblem.empty()) throw ValueError(compilation->stateProblem);
  if (startsAfresh) stepsOf(*compilation).learning.reset();
  return learnStep(ModelExercise(model), shard, pass).has_value();
}

void learnFrom(const Model& model, const Batch& batch, Pass& pass, bool startsAfresh) {
  checkIsCompiled(model);
  const Shard shard = shardOf(withNextTokens(model, batch), pass.cluster);
  buildFor(model, batch.inputs);
  while (!tryToLearn(model, shard, pass, startsAfresh)) {
    // The other processes have taken the step, and would not join in it again.
    if (pass.cluster != nullptr) throw ValueError("another thread changed the weights while a cluster trained them");
  }
}

std::int64_t startPass(Dataset& data, int epoch) {
  data.startEpoch(epoch);
  const std::int64_t batches = data.batchCount();
  if (batches < 1) throw ValueError("the dataset has no batches");
  return batches;
}

Logs evaluatePass(const Model& model, Dataset& data, int epoch, Pass pass) {
  const std::int64_t batches = startPass(data, epoch);
  const Instant instant(wholeStateOf(model));
  checkIsCompiled(model);
  BatchStates states;
  for (std::int64_t index = 0; index < batches; ++index) {
    const Shard shard = shardOf(withNextTokens(model, data.batch(index)), pass.cluster);
    buildFor(model, shard.samples.inputs);
    evaluateStep(ModelExercise(model), shard, epoch * batches + index, states, pass);
  }
  return pass.totals.logs();
}

std::int64_t seedOf(const std::optional<std::int64_t>& given) {
  return given ? *given : static_cast<std::int64_t>(nextSeed());
}

Logs evaluateAll(const Model& model, Dataset& data, const EvaluateOptions& options) {
  return evaluatePass(
      model, data, 0,
      Pass{seedOf({}), options.threads, options.device, nullptr, Rounding::of(model, options.precision)});
}

std::int64_t startFit(const Model& model, const FitOptions& options) {
  const std::int64_t seed = seedOf(options.seed);
  return options.cluster != nullptr ? followFirst(*options.cluster, model, seed) : seed;
}

class Fit {
 public:
  Fit(Model& model, const FitOptions& options, std::int64_t seed)
      : options_(&options),
        seed_(seed),
        run_{.model = model, .epochs = options.epochs, .initialEpoch = options.initialEpoch},
        validation_(options.validationDataset) {
    checkIsCompiled(model);
    if (options.epochs < 0 || options.initialEpoch < 0) throw ValueError("a number of epochs cannot be negative");
    run_.isChief = options.cluster == nullptr || options.cluster->rank() == 0;
    for (const AnyCallback& callback : options.callbacks) callbacks_.push_back(callback.make());
    if (options.verbose && run_.isChief) callbacks_.push_back(std::make_shared<Progress>());
    const Batch& given = options.validationData;
    if (!given.inputs.empty() || !given.targets.empty()) validateOn(sampleRowsOf(given), 0, countSamples(given));
  }

  void validateOn(const SampleRows& samples, std::int64_t first, std::int64_t last) {
    if (validation_ != nullptr) throw ValueError("give one of validationSplit, validationData and validationDataset");
    validation_ = &heldOut_.emplace(samples, first, last, options_->batchSize);
  }

  History run(Dataset& data) {
    History history;
    notify(&Callback::onTrainBegin);
    for (int epoch = run_.initialEpoch; epoch < options_->epochs && !run_.stopTraining; ++epoch) {
      run_.epoch = epoch;
      runEpoch(data);
      for (const auto& [name, value] : run_.logs) history[name].push_back(value);
    }
    if (options_->epochs > 0) adoptAverages(traineeOf(run_.model));
    notify(&Callback::onTrainEnd);
    return history;
  }

 private:
  Pass newPass() const { return {seed_, options_->threads, options_->device, options_->cluster}; }

  void notify(void (Callback::*event)(TrainingRun&)) {
    for (const std::shared_ptr<Callback>& callback : callbacks_) ((*callback).*event)(run_);
  }

  void runEpoch(Dataset& data) {
    run_.logs.clear();
    run_.batch = 0;
    run_.batches = startPass(data, run_.epoch);
    notify(&Callback::onEpochBegin);
    Pass pass = newPass();
    for (std::int64_t index = 0; index < run_.batches && (index == 0 || !run_.stopTraining); ++index) {
      run_.batch = index;
      withContext([&] { return fmt::format("epoch {}, batch {}", run_.epoch + 1, index + 1); },
                  [&] {
                    learnFrom(run_.model, withClassWeights(data.batch(index), options_->classWeight), pass,
                              index == 0 && run_.epoch == run_.initialEpoch);
                  });
      run_.logs = pass.totals.logs();
      notify(&Callback::onBatchEnd);
    }
    if (validation_ != nullptr) {
      const Logs validated =
          withContext("validation", [&] { return evaluatePass(run_.model, *validation_, run_.epoch, newPass()); });
      for (const auto& [name, value] : validated) run_.logs["val_" + name] = value;
    }
    notify(&Callback::onEpochEnd);
  }

  const FitOptions* options_;
  std::int64_t seed_;
  std::vector<std::shared_ptr<Callback>> callbacks_;
  TrainingRun run_;
  std::optional<SampleBatches> heldOut_;
  Dataset* validation_;
};

}  // namespace

History detail::fitOn(Model& model, const SampleRows& samples, const FitOptions& options) {
  const auto claim = claimTraining(model);
  const std::int64_t count = countSamples(samples);
  const std::int64_t seed = startFit(model, options);
  Fit fit(model, options, seed);
  std::int64_t kept = count;
  if (options.validationSplit != 0) {
    const double share = std::floor(static_cast<double>(count) * (1 - options.validationSplit));
    if (!(share >= 1 && share < static_cast<double>(count))) {
      fail<ValueError>("a validation split of {} leaves none of the {} samples on one side", options.validationSplit,
                       count);
    }
    kept = static_cast<std::int64_t>(share);
    fit.validateOn(samples, kept, count);
  }
  SampleBatches data(samples, 0, kept, options.batchSize, options.shuffle ? std::optional(seed) : std::nullopt);
  return fit.run(data);
}

Logs detail::evaluateOn(const Model& model, const SampleRows& samples, const EvaluateOptions& options) {
  SampleBatches data(samples, 0, countSamples(samples), options.batchSize);
  return evaluateAll(model, data, options);
}

std::vector<LayerProfile> detail::profileTraining(Model& model, const Batch& batch,
                                                  const TrainOnBatchOptions& options) {
  const auto claim = claimTraining(model);
  std::vector<StepProfile> steps;
  Pass pass{.seed = seedOf({}), .threads = options.threads, .device = options.device, .profile = &steps};
  learnFrom(model, batch, pass, false);
  return profileOf(steps, true);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the model, though not this handle
void Model::compile(const CompileOptions& options) {
  checkCompileOptions(*this, options);
  const std::shared_ptr<const Compilation> current = ModelGraph::of(*this).compilation().get();
  Compilation fresh{options};
  if (!options.optimizer && current) {
    fresh.options.optimizer = current->optimizer();
    fresh.stateProblem = current->stateProblem;
    return setCompilation(*this, std::move(fresh));
  }
  if (!options.optimizer) fresh.options.optimizer = RMSprop();
  setCompilation(*this, std::move(fresh), OptimizerState());
}

bool Model::isCompiled() const { return ModelGraph::of(*this).compilation().get() != nullptr; }

CompileOptions Model::compileOptions() const { return compilationOf(*this)->options; }

double Model::learningRate() const {
  checkIsCompiled(*this);
  return learningRateOf(traineeOf(*this));
}

// NOLINTBEGIN(readability-make-member-function-const): they change the state behind the handle

void Model::setLearningRate(const LearningRate& rate) {
  checkIsCompiled(*this);
  changeLearningRate(traineeOf(*this), rate);
}

History Model::fit(const TensorList& inputs, const TensorList& targets, const FitOptions& options) {
  return fitOn(*this, sampleRowsOf({inputs, targets, options.sampleWeight}), options);
}

History Model::fit(Dataset& data, const FitOptions& options) {
  if (options.validationSplit != 0 || !options.sampleWeight.empty()) {
    throw ValueError("validationSplit and sampleWeight do not apply to a Dataset");
  }
  const auto claim = claimTraining(*this);
  return Fit(*this, options, startFit(*this, options)).run(data);
}

Logs Model::evaluate(const TensorList& inputs, const TensorList& targets, const EvaluateOptions& options) {
  return evaluateOn(*this, sampleRowsOf({inputs, targets, options.sampleWeight}), options);
}

Logs Model::evaluate(Dataset& data, const EvaluateOptions& options) {
  if (!options.sampleWeight.empty()) throw ValueError("sampleWeight does not apply to a Dataset");
  return evaluateAll(*this, data, options);
}

Logs Model::trainOnBatch(const TensorList& inputs, const TensorList& targets, const TrainOnBatchOptions& options) {
  const auto claim = claimTraining(*this);
  Pass pass{seedOf({}), options.threads, options.device};
  learnFrom(*this, withClassWeights({inputs, targets, options.sampleWeight}, options.classWeight), pass, false);
  return pass.totals.logs();
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace lamina
