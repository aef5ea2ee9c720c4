#include "inference/compiled_model.hpp"

#include "core/random.hpp"
#include "inference/streaming.hpp"
#include "models/subclasses.hpp"

namespace lamina::detail {

CompiledModel::CompiledModel(const Model& model, std::vector<TensorType> inputs, KeptState kept,
                             std::vector<Dim> textLengths)
    : inputs_(std::move(inputs)) {
  if (kept == KeptState::OfAllLayers) checkStreams(model, inputs_);
  Trace trace;
  Tensors traced;
  for (const TensorType& type : inputs_) traced.push_back(trace.input(type));
  Evaluation evaluation = Evaluation::into(trace, kept != KeptState::OfNoLayers);
  evaluation.setStreaming(kept == KeptState::OfAllLayers);
  evaluation.expectTextLengths(std::move(textLengths));
  Tensors outputs = runModel(model, evaluation, traced).values;
  carryover_ = {evaluation, outputs};
  if (carryover_.drawsRandomNumbers()) seed_ = static_cast<std::int64_t>(nextSeed());
  plan_ = compile(trace, outputs);
}

void CompiledModel::run(Executor& executor, ThreadPool& pool, std::vector<StepProfile>* profile) const {
  if (carryover_.drawsRandomNumbers()) carryover_.setRandomKey(executor, seed_, runs_++);
  executor.run(pool, profile);
  carryover_.keepStates(executor);
}

}  // namespace lamina::detail
