#include "compiled_model.hpp"

#include "core/random.hpp"
#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina::detail {

CompiledModel::CompiledModel(const Model& model, std::vector<TensorType> inputs) : inputs_(std::move(inputs)) {
  Trace trace;
  Tensors traced;
  for (const TensorType& type : inputs_) traced.push_back(trace.input(type));
  Evaluation evaluation = Evaluation::into(trace);
  const Tensors outputs = ModelGraph::of(model).run(evaluation, traced, {}, false).values;
  for (const auto& [variable, version] : evaluation.dependencies()) dependencies_.push_back({variable, version});
  if (evaluation.drawsRandomNumbers()) seed_ = static_cast<std::int64_t>(nextSeed());
  plan_ = compile(trace, outputs);
}

bool CompiledModel::isCurrent() const {
  return std::ranges::all_of(dependencies_, [](const Dependency& dependency) {
    const std::shared_ptr<const Variable> variable = dependency.variable.lock();
    return variable && variable->version() == dependency.version;
  });
}

void CompiledModel::run(Executor& executor, ThreadPool& pool) const {
  if (executor.inputTypes().size() > inputs_.size()) {
    auto* randomKey = static_cast<std::int64_t*>(executor.input(inputs_.size()));
    randomKey[0] = seed_;
    randomKey[1] = runs_++;
  }
  executor.run(pool);
}

}  // namespace lamina::detail
