#pragma once

#include <lamina/models/model.hpp>

#include "core/program.hpp"
#include "layers/evaluation.hpp"

#include <atomic>
#include <memory>
#include <vector>

namespace lamina::detail {

/// Which recurrent layers go on from where the last run left them.
enum class KeptState : std::uint8_t { OfNoLayers, OfStatefulLayers, OfAllLayers };

/// A model's inference, traced and compiled for inputs of fixed types and for the weights as they were.
class CompiledModel {
 public:
  /// Each executor carries the `kept` state from one run to the next.
  CompiledModel(const Model& model, std::vector<TensorType> inputs, KeptState kept, std::vector<Dim> textLengths = {});

  const std::vector<TensorType>& inputTypes() const { return inputs_; }
  /// See `Evaluation::settleTextLength`.
  const std::vector<Dim>& textLengths() const { return textLengths_; }
  /// False once one of the weights has changed.
  bool isCurrent() const;

  Executor makeExecutor() const { return Executor(plan_); }
  /// Runs one of this model's executors, whose inputs are filled in.
  void run(Executor& executor, ThreadPool& pool, std::vector<StepProfile>* profile = nullptr) const;
  void resetStates(Executor& executor) const;

 private:
  struct Dependency {
    std::weak_ptr<const Variable> variable;  // weak, so that a Session does not keep the unpacked weights alive
    std::uint64_t version;
  };

  std::vector<TensorType> inputs_;
  std::vector<Dim> textLengths_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Dependency> dependencies_;
  std::size_t outputCount_ = 0;
  std::vector<std::size_t> stateInputs_;  // for each of the outputs after the model's own
  std::optional<std::size_t> randomKeyInput_;
  std::int64_t seed_ = 0;
  mutable std::atomic<std::int64_t> runs_;
};

}  // namespace lamina::detail
