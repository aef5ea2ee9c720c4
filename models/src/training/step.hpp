#pragma once

#include "core/program.hpp"
#include "inference/carryover.hpp"
#include "training/objective.hpp"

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
/// the optimizer. It reads the weights and the optimizer's state from their owners, and hands them the new values.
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

  /// Finds or makes the one for such a batch.
  static TrainingStep& of(const Model& model, Compilation& compilation, const Batch& batch, bool learns,
                          Cluster* cluster);

  TrainingStep(const Model& model, Compilation& compilation, Signature signature);

  /// Changes nothing if it throws, as it does for a loss or a weight that is not finite.
  void run(const Shard& shard, std::int64_t seed, ThreadPool& pool, Totals& totals);
  /// Zeroes what stateful layers carry from batch to batch, in the steps that learn or in the others.
  static void resetStates(Compilation& compilation, bool learns);

 private:
  struct Feed {
    std::size_t input;
    std::function<Tensor()> read;
  };

  struct Commit {
    std::size_t output;
    std::function<void(const Tensor&)> write;
  };

  class Tracer;

  void checkResults() const;
  std::span<const float> floats(std::size_t output) const;

  Compilation* compilation_;
  Signature signature_;
  Objective::Traced objective_;  // whose tallies and then checks are the first outputs
  std::vector<Feed> feeds_;
  std::vector<Commit> commits_;
  Carryover carryover_;
  std::int64_t runs_ = 0;
  float fraction_ = 1;  // of the current shard
  std::unique_ptr<Executor> executor_;
};

}  // namespace lamina::detail
