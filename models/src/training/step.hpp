#pragma once

#include "core/program.hpp"
#include "inference/carryover.hpp"
#include "training/objective.hpp"
#include "training/update_rule.hpp"

namespace lamina::detail {

/// The Logs of the batches so far.
class Totals {
 public:
  void add(const Objective::Tally& tally, std::span<const float> sums);
  Logs logs() const;

 private:
  struct Total {
    std::vector<double> sums;
    std::function<double(std::span<const double>)> result;
  };

  std::map<std::string, Total> totals_;
};

/// One plan for all that happens to a batch: the model, its losses and metrics, and if it `learns`, the gradients and
/// the optimizer. It is made and run inside an Instant of the model's whole state.
class TrainingStep {
 public:
  /// All that a plan depends on, but for the values of the weights that it treats as constants.
  struct Signature {
    std::uint64_t variant;
    bool learns = false;
    std::array<std::vector<TensorType>, 3> types{};  ///< Of the inputs, the targets and the sample weights
    std::vector<Dim> textLengths{};
    std::vector<bool> trainable{};  ///< For each variable and its layer
    std::size_t layerCalls = 0;
    Cluster* cluster = nullptr;

    friend bool operator==(const Signature&, const Signature&) = default;
  };

  /// Finds the one for such a batch among the `steps`, or adds it.
  static TrainingStep& of(TrainingSteps& steps, const Model& model, const Batch& batch, bool learns, Cluster* cluster);

  TrainingStep(const Model& model, Signature signature);

  /// Gives false if another thread changed what it learns before it could. It then changes nothing, nor if it throws,
  /// as it does for a loss or a weight that is not finite.
  [[nodiscard]] bool run(const Model& model, const Shard& shard, std::int64_t seed, ThreadPool& pool, Totals& totals);

  /// Zeroes what stateful layers carry from batch to batch.
  void resetStates() { carryover_.resetStates(*executor_); }

  bool isOutdated() const { return carryover_.isOutdated(); }

 private:
  /// What one run reads and writes, beside the batch.
  struct Run {
    float fraction = 1;  ///< Of the shard
    double learningRate = 0;
    OptimizerState state{};
    Change change{};
  };
  struct Feed {
    std::size_t input;
    std::function<Tensor(Run&)> read;
  };
  struct Commit {
    std::size_t output;
    std::function<void(const Tensor&, Run&)> write;
  };
  class Tracer;

  void checkResults() const;
  std::span<const float> floats(std::size_t output) const;

  Signature signature_;
  std::optional<UpdateRule> rule_;  // if it learns
  Objective::Traced objective_;     // whose tallies and then checks are the first outputs
  std::vector<Feed> feeds_;
  std::vector<Commit> commits_;
  Carryover carryover_;
  std::int64_t runs_ = 0;
  std::unique_ptr<Executor> executor_;
};

}  // namespace lamina::detail
