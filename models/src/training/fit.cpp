// The members of Model that train it.
#include <lamina/models/model.hpp>

#include "core/random.hpp"
#include "inference/predictor.hpp"
#include "models/model_graph.hpp"
#include "training/progress.hpp"
#include "training/samples.hpp"
#include "training/step.hpp"
#include "training/update_rule.hpp"

#include <cmath>

namespace lamina {

using namespace detail;

namespace {

std::shared_ptr<Compilation> compilationOf(const Model& model) {
  const std::shared_ptr<Compilation>& compilation = ModelGraph::of(model).compilation();
  if (!compilation) fail<ValueError>("the model {} is not compiled", quote(model.name()));
  return compilation;
}

/// What the batches of one pass share.
struct Pass {
  bool learns = false;
  std::int64_t seed = 0;
  int threads = 0;
  Cluster* cluster = nullptr;
  Totals totals{};
};

void runBatch(const Model& model, const Batch& batch, Pass& pass, bool startsAfresh) {
  const std::shared_ptr<Compilation> compilation = compilationOf(model);
  if (pass.learns && !compilation->stateProblem.empty()) throw ValueError(compilation->stateProblem);
  const Shard shard = shardOf(batch, pass.cluster);
  buildFor(model, batch.inputs);
  TrainingStep& step = TrainingStep::of(model, *compilation, shard.samples, pass.learns, pass.cluster);
  if (startsAfresh) TrainingStep::resetStates(*compilation, pass.learns);
  step.run(shard, pass.seed, sharedThreadPool(pass.threads), pass.totals);
}

std::int64_t startPass(Dataset& data, int epoch) {
  data.startEpoch(epoch);
  const std::int64_t batches = data.batchCount();
  if (batches < 1) throw ValueError("the dataset has no batches");
  return batches;
}

Logs evaluateOn(const Model& model, Dataset& data, int epoch, Pass pass) {
  const std::int64_t batches = startPass(data, epoch);
  for (std::int64_t index = 0; index < batches; ++index) {
    runBatch(model, data.batch(index), pass, index == 0);
  }
  return pass.totals.logs();
}

std::int64_t seedOf(const std::optional<std::int64_t>& given) {
  return given ? *given : static_cast<std::int64_t>(nextSeed());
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
        run_{.model = model, .epochs = options.epochs},
        validation_(options.validationDataset) {
    compilationOf(model);
    if (options.epochs < 0 || options.initialEpoch < 0) throw ValueError("a number of epochs cannot be negative");
    run_.isChief = options.cluster == nullptr || options.cluster->rank() == 0;
    for (const AnyCallback& callback : options.callbacks) callbacks_.push_back(callback.make());
    if (options.verbose && run_.isChief) callbacks_.push_back(std::make_shared<Progress>());
    const Batch& given = options.validationData;
    if (!given.inputs.empty() || !given.targets.empty()) validateOn(given, 0, countSamples(given));
  }

  void validateOn(const Batch& samples, std::int64_t first, std::int64_t last) {
    if (validation_ != nullptr) throw ValueError("give one of validationSplit, validationData and validationDataset");
    validation_ = &heldOut_.emplace(samples, first, last, options_->batchSize);
  }

  History run(Dataset& data) {
    History history;
    notify(&Callback::onTrainBegin);
    for (int epoch = options_->initialEpoch; epoch < options_->epochs && !run_.stopTraining; ++epoch) {
      run_.epoch = epoch;
      runEpoch(data);
      for (const auto& [name, value] : run_.logs) history[name].push_back(value);
    }
    notify(&Callback::onTrainEnd);
    return history;
  }

 private:
  void notify(void (Callback::*event)(TrainingRun&)) {
    for (const std::shared_ptr<Callback>& callback : callbacks_) ((*callback).*event)(run_);
  }

  void runEpoch(Dataset& data) {
    run_.logs.clear();
    run_.batch = 0;
    run_.batches = startPass(data, run_.epoch);
    notify(&Callback::onEpochBegin);
    Pass pass{true, seed_, options_->threads, options_->cluster};
    for (std::int64_t index = 0; index < run_.batches && (index == 0 || !run_.stopTraining); ++index) {
      run_.batch = index;
      withContext([&] { return fmt::format("epoch {}, batch {}", run_.epoch + 1, index + 1); },
                  [&] {
                    runBatch(run_.model, withClassWeights(data.batch(index), options_->classWeight), pass,
                             index == 0 && run_.epoch == options_->initialEpoch);
                  });
      run_.logs = pass.totals.logs();
      notify(&Callback::onBatchEnd);
    }
    if (validation_ != nullptr) {
      const Logs validated = withContext("validation", [&] {
        return evaluateOn(run_.model, *validation_, run_.epoch, {false, seed_, options_->threads, options_->cluster});
      });
      for (const auto& [name, value] : validated) run_.logs["val_" + name] = value;
    }
    notify(&Callback::onEpochEnd);
  }

  const FitOptions* options_;
  std::int64_t seed_;
  std::vector<std::shared_ptr<Callback>> callbacks_;
  TrainingRun run_;
  std::optional<SamplesInMemory> heldOut_;
  Dataset* validation_;
};

}  // namespace

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the model, though not this handle
void Model::compile(const CompileOptions& options) {
  checkCompileOptions(*this, options);
  const auto fresh = std::make_shared<Compilation>();
  fresh->options = options;
  std::shared_ptr<Compilation>& current = ModelGraph::of(*this).compilation();
  if (!options.optimizer && current) {
    fresh->options.optimizer = current->optimizer();
    fresh->state = current->state;
    fresh->stateProblem = current->stateProblem;
  } else if (!options.optimizer) {
    fresh->options.optimizer = RMSprop();
  }
  current = fresh;
}

bool Model::isCompiled() const { return ModelGraph::of(*this).compilation() != nullptr; }
CompileOptions Model::compileOptions() const { return compilationOf(*this)->options; }

double Model::learningRate() const {
  const std::shared_ptr<Compilation> compilation = compilationOf(*this);
  return compilation->optimizer().learningRate().at(compilation->state.iterations);
}

// NOLINTBEGIN(readability-make-member-function-const): they change the state behind the handle
void Model::setLearningRate(const LearningRate& rate) {
  Optimizer optimizer = compilationOf(*this)->optimizer();
  optimizer.setLearningRate(rate);
  UpdateRule{optimizer};  // refuses a bad rate
  compilationOf(*this)->options.optimizer = optimizer;
}

History Model::fit(const TensorList& inputs, const TensorList& targets, const FitOptions& options) {
  const Batch samples{inputs, targets, options.sampleWeight};
  const std::int64_t count = countSamples(samples);
  const std::int64_t seed = startFit(*this, options);
  Fit fit(*this, options, seed);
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
  SamplesInMemory data(samples, 0, kept, options.batchSize, options.shuffle ? std::optional(seed) : std::nullopt);
  return fit.run(data);
}

History Model::fit(Dataset& data, const FitOptions& options) {
  if (options.validationSplit != 0 || !options.sampleWeight.empty()) {
    throw ValueError("validationSplit and sampleWeight do not apply to a Dataset");
  }
  return Fit(*this, options, startFit(*this, options)).run(data);
}

Logs Model::evaluate(const TensorList& inputs, const TensorList& targets, const EvaluateOptions& options) {
  const Batch samples{inputs, targets, options.sampleWeight};
  SamplesInMemory data(samples, 0, countSamples(samples), options.batchSize);
  return evaluateOn(*this, data, 0, {false, seedOf({}), options.threads});
}

Logs Model::evaluate(Dataset& data, const EvaluateOptions& options) {
  if (!options.sampleWeight.empty()) throw ValueError("sampleWeight does not apply to a Dataset");
  return evaluateOn(*this, data, 0, {false, seedOf({}), options.threads});
}

Logs Model::trainOnBatch(const TensorList& inputs, const TensorList& targets, const TrainOnBatchOptions& options) {
  Pass pass{true, seedOf({}), options.threads};
  runBatch(*this, withClassWeights({inputs, targets, options.sampleWeight}, options.classWeight), pass, false);
  return pass.totals.logs();
}
// NOLINTEND(readability-make-member-function-const)

}  // namespace lamina
