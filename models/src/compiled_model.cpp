#include "compiled_model.hpp"

#include "core/memory.hpp"
#include "core/random.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <cstring>

namespace lamina::detail {

CompiledModel::CompiledModel(const Model& model, std::vector<TensorType> inputs, KeptState kept,
                             std::vector<Dim> textLengths)
    : inputs_(std::move(inputs)), textLengths_(std::move(textLengths)) {
  Trace trace;
  Tensors traced;
  for (const TensorType& type : inputs_) traced.push_back(trace.input(type));
  const bool keepsState = kept != KeptState::OfNoLayers;
  Evaluation evaluation = Evaluation::into(trace, keepsState);
  evaluation.setStreaming(kept == KeptState::OfAllLayers);
  evaluation.expectTextLengths(textLengths_);
  Tensors outputs = ModelGraph::of(model).run(evaluation, traced, {}, false).values;
  outputCount_ = outputs.size();
  for (const Evaluation::CarriedState& state : evaluation.carriedStates()) {
    for (std::size_t index = 0; keepsState && index < state.values.size(); ++index) {
      stateInputs_.push_back(state.firstInput + index);
      outputs.push_back(state.values[index]);
    }
  }
  for (const auto& [variable, version] : evaluation.dependencies()) dependencies_.push_back({variable, version});
  randomKeyInput_ = evaluation.randomKeyInput();
  if (randomKeyInput_) seed_ = static_cast<std::int64_t>(nextSeed());
  plan_ = compile(trace, outputs);
}

bool CompiledModel::isCurrent() const {
  return std::ranges::all_of(dependencies_, [](const Dependency& dependency) {
    const std::shared_ptr<const Variable> variable = dependency.variable.lock();
    return variable && variable->version() == dependency.version;
  });
}

void CompiledModel::run(Executor& executor, ThreadPool& pool, std::vector<StepProfile>* profile) const {
  if (randomKeyInput_) {
    auto* randomKey = static_cast<std::int64_t*>(executor.input(*randomKeyInput_));
    randomKey[0] = seed_;
    randomKey[1] = runs_++;
  }
  executor.run(pool, profile);
  std::size_t output = outputCount_;
  for (const std::size_t input : stateInputs_) {
    std::memcpy(executor.input(input), executor.output(output++), byteCount(executor.inputTypes()[input]));
  }
}

void CompiledModel::resetStates(Executor& executor) const {
  for (const std::size_t input : stateInputs_) {
    std::memset(executor.input(input), 0, byteCount(executor.inputTypes()[input]));
  }
}

}  // namespace lamina::detail
