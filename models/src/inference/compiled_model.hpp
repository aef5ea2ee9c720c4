#pragma once

#include <lamina/models/model.hpp>

#include "core/program.hpp"
#include "inference/carryover.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace lamina::detail {

/// Which recurrent layers go on from where the last run left them.
enum class KeptState : std::uint8_t { OfNoLayers, OfStatefulLayers, OfAllLayers };

/// A model's inference, traced and compiled for inputs of fixed types and for the weights that this thread sees.
class CompiledModel {
 public:
  /// Each executor carries the `kept` state from one run to the next. For `textLengths`, see
  /// `Evaluation::settleTextLength`.
  CompiledModel(const Model& model, std::vector<TensorType> inputs, KeptState kept, std::vector<Dim> textLengths = {});

  const std::vector<TensorType>& inputTypes() const { return inputs_; }
  /// See Carryover.
  bool isCurrent() const { return carryover_.isCurrent(); }
  bool isOutdated() const { return carryover_.isOutdated(); }

  Executor makeExecutor() const { return Executor(plan_); }
  /// Runs one of this model's executors, whose inputs are filled in.
  void run(Executor& executor, ThreadPool& pool, std::vector<StepProfile>* profile = nullptr) const;
  void resetStates(Executor& executor) const { carryover_.resetStates(executor); }

 private:
  std::vector<TensorType> inputs_;
  std::shared_ptr<const Plan> plan_;
  Carryover carryover_;
  std::int64_t seed_ = 0;
  mutable std::atomic<std::int64_t> runs_;
};

}  // namespace lamina::detail
