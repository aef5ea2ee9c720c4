// The members of Model that predict.

#include <lamina/models/model.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "core/staging.hpp"
#include "inference/batches.hpp"
#include "inference/plan_cache.hpp"
#include "inference/progress_bar.hpp"
#include "models/model_graph.hpp"
#include "models/streamed.hpp"
#include "models/subclasses.hpp"

#include <algorithm>
#include <atomic>

namespace lamina {

using namespace detail;

namespace {

class PredictionPlan final : public ModelProgram {
 public:
  using ModelProgram::ModelProgram;

  static PlanCache::Plan make(const Model& model, const PlanKey& key, const StateParts& restless) {
    Trace trace;
    Tensors inputs;
    for (const TensorType& type : key.types[0]) inputs.push_back(trace.input(type));
    Evaluation evaluation = Evaluation::into(trace, false);
    evaluation.weights.feedOnDemand(restless);
    evaluation.textLengths.expect(key.textLengths);
    const Tensors outputs = runModel(model, evaluation, inputs).values;
    return std::make_shared<const PredictionPlan>(*key.device, trace, evaluation, outputs, key.rounding);
  }

  Tensors nextInputs(const Tensors& batch) const { return inputsFor(batch, seed_, keyInput() ? runs_++ : 0); }

 private:
  std::int64_t seed_ = keyInput() ? static_cast<std::int64_t>(nextSeed()) : 0;
  mutable std::atomic<std::int64_t> runs_;
};

/// One call of `predict`, all of whose batches see the same weights.
class Prediction {
 public:
  Prediction(const Model& model, const PredictOptions& options)
      : model_(&model),
        options_(&options),
        device_(&deviceOf(options.device)),
        queue_(&sharedQueue(*device_, options.threads)),
        plans_(&inferencePlansOf(model)),
        rounding_(Rounding::of(model, options.precision)) {}

  void runInBatches(const RowsList& inputs, std::int64_t samples,
                    const std::function<void(const PredictedBatch&)>& take) {
    instant_.emplace(statePartsOf(*model_));
    std::optional<ProgressBar> bar;
    if (options_->verbose) bar.emplace();
    for (std::int64_t first = 0; first < samples; first += options_->batchSize) {
      const std::int64_t count = std::min(options_->batchSize, samples - first);
      take({runBatch(readBatch(inputs, first, count)), first, count, samples});
      if (bar) bar->show("Predicting", first + count, samples);
    }
  }

  Tensors runBatch(const Tensors& batch) {
    PlanKey key{.device = device_,
                .variant = variantOf(*model_),
                .textLengths = measureTexts(*model_, batch),
                .rounding = rounding_};
    for (const Tensor& input : batch) key.types[0].push_back(input.type());
    // The usual call finds a plan that has its weights, and so is spared an Instant.
    PlanCache::Plan plan = plans_->findWithConstants(key);
    if (!plan) {
      if (!instant_) instant_.emplace(statePartsOf(*model_));
      plan = plans_->findOrMake(key, std::bind_front(PredictionPlan::make, std::cref(*model_), std::cref(key)));
    }
    const Tensors inputs = static_cast<const PredictionPlan&>(*plan).nextInputs(batch);
    const Workspaces::Lease workspace(ModelGraph::of(*model_).workspaces(), *device_, plan->program().workspaceBytes());
    return runOnce(*device_, plan->program(), inputs, workspace.buffer(), *queue_);
  }

 private:
  const Model* model_;
  const PredictOptions* options_;
  Device* device_;
  Queue* queue_;
  PlanCache* plans_;
  Rounding rounding_;
  std::optional<Instant> instant_;
};

/// The number of samples, or 1 for inputs that cannot be split. Only their types matter.
std::int64_t prepareToPredict(const Model& model, const Tensors& inputs, const PredictOptions& options) {
  if (options.batchSize < 1) fail<ValueError>("batchSize must be at least 1, but got {}", options.batchSize);
  buildFor(model, inputs);
  checkSampleCountsMatch(model, inputs);
  return sampleCount(model, inputs).value_or(1);
}

}  // namespace

void detail::predictInBatches(const Model& model, const RowsList& inputs, const PredictOptions& options,
                              const std::function<void(const PredictedBatch&)>& take) {
  const std::int64_t samples = prepareToPredict(model, abstractOf(inputs), options);
  Prediction prediction(model, options);
  if (samples > options.batchSize) return prediction.runInBatches(inputs, samples, take);
  take({prediction.runBatch(readAll(inputs)), 0, samples, samples});
}

Tensors Model::predict(const Tensors& inputs, const PredictOptions& options) const {
  const std::int64_t samples = prepareToPredict(*this, inputs, options);
  Prediction prediction(*this, options);
  if (samples <= options.batchSize) return prediction.runBatch(inputs);
  std::vector<TensorAssembly> outputs;
  prediction.runInBatches(rowsOf(inputs), samples, [&](const PredictedBatch& batch) {
    outputs.resize(batch.outputs.size(), TensorAssembly(samples));
    for (std::size_t index = 0; index < outputs.size(); ++index) outputs[index].append(batch.outputs[index]);
  });
  Tensors results;
  for (TensorAssembly& output : outputs) results.push_back(output.finish());
  return results;
}

Tensor Model::predict(const Tensor& input, const PredictOptions& options) const {
  return onlyOutput(*this, predict(Tensors{input}, options), "predict with a list of inputs");
}

}  // namespace lamina
