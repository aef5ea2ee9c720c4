#pragma once

#include "layers/evaluation.hpp"
#include "models/compilation.hpp"
#include "training/metric_rule.hpp"
#include "training/share.hpp"

namespace lamina::detail {

/// A model's losses and metrics, matched with its outputs.
class Objective {
 public:
  /// The sums for one of the Logs.
  struct Tally {
    std::string name;
    Tensor sums;
    MetricResult result;
  };

  /// A boolean scalar that must turn out true.
  struct Check {
    Tensor holds;
    std::string complaint;
  };

  struct Traced {
    Tensor loss;         ///< This process' term of it. The tallies and the checks are those of the whole batch
    Tensor minimised{};  ///< Where losses are not reduced, Keras reports their mean, but minimises their sum
    std::vector<Tally> tallies{};
    std::vector<Check> checks{};
    Tensors results{};  ///< For the caller of a TrainStep
  };

  Objective(const Model& model, const CompileOptions& options);

  Traced trace(const MaskedTensors& predictions, const Batch& batch, const AddedMeasures& additions,
               const Share& share) const;

 private:
  enum class Reduction : std::uint8_t { Mean, WeightedMean, Sum, None };

  struct Output {
    std::string name;
    std::string lossName{};
    Scorer loss{};
    Reduction reduction = Reduction::Mean;
    double lossWeight = 1;
    std::vector<std::pair<MetricRule, bool>> metrics{};  ///< With whether it is weighted

    bool needsTarget() const { return loss || !metrics.empty(); }
    void setLoss(const Loss& given);
    /// Widens `unreduced` to cover the values, if Keras leaves them as they are.
    Tensor reduce(Scores scores, const Outcome& outcome, const Share& share, Shape& unreduced) const;
  };

  void addMetrics(const std::vector<Metric>& metrics, bool weighted);
  void traceOutput(const Output& output, const Outcome& outcome, const Share& share, Traced& traced,
                   Shape& unreduced) const;

  std::vector<Output> outputs_;
};

}  // namespace lamina::detail
