// The metrics that have options. The others go by name, such as "accuracy", and so does any loss.
#pragma once

#include <lamina/models/measure.hpp>

#include <cstdint>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// What training reports, and does not minimise.
using Metric = Measure<struct MetricRole>;

template <>
Tensor Metric::operator()(const Tensor& target, const Tensor& prediction) const;

struct ThresholdMetricOptions {
  double threshold = 0.5;  ///< A prediction above it counts as positive
  std::string name{};
  std::vector<double> thresholds{};  ///< In place of that one, for a value at each. Not for BinaryAccuracy
  std::optional<int> topK{};         ///< For Precision and Recall. Unless there are `thresholds`, all k are positive
  std::optional<int> classId{};      ///< For those two: only this place on the last axis counts
};

struct TopKOptions {
  int k = 5;
  std::string name{};
};

/// What AUC takes the area under.
enum class Curve : std::uint8_t { Roc, PrecisionRecall };

struct AUCOptions {
  int numThresholds = 200;
  Curve curve = Curve::Roc;
  std::string name{};
  bool fromLogits = false;
  std::vector<double> thresholds{};  ///< In place of evenly spaced ones
  bool multiLabel = false;           ///< Gives the mean of each label's own area
  std::vector<double> labelWeights{};
};

struct OperatingPointOptions {
  int numThresholds = 200;
  std::optional<int> classId{};
  std::string name{};
};

/// How the classes' scores become one. `Micro` pools their counts, and `Weighted` goes by their targets.
enum class ClassAverage : std::uint8_t { EachApart, Micro, Macro, Weighted };

struct FScoreOptions {
  ClassAverage average = ClassAverage::EachApart;
  std::optional<double> threshold{};  ///< Without one, each sample's best class is positive
  std::string name{};
};

struct IoUOptions {
  std::string name{};
  std::optional<int> ignoreClass{};
  bool sparseYTrue = true;  ///< False if the targets are one-hot along the `axis`, and not class numbers
  bool sparseYPred = true;  ///< False if the predictions are scores along it
  int axis = -1;
};

struct BinaryIoUOptions {
  std::vector<int> targetClassIds{0, 1};
  double threshold = 0.5;
  std::string name{};
};

/// How the scores of several outputs along the last axis become one.
enum class ClassAggregation : std::uint8_t { UniformAverage, VarianceWeightedAverage, EachApart };

struct R2ScoreOptions {
  ClassAggregation classAggregation = ClassAggregation::UniformAverage;
  int numRegressors = 0;  ///< For the adjusted score
  std::string name{};
};

// NOLINTBEGIN(readability-identifier-naming): these stand for Keras' classes
namespace metrics {

/// The shares that are right: of all predictions, of the positive ones, and of the positive targets.
Metric BinaryAccuracy(const ThresholdMetricOptions& options = {});
Metric Precision(const ThresholdMetricOptions& options = {});
Metric Recall(const ThresholdMetricOptions& options = {});
/// How often the target is among the best k. The sparse one takes class numbers.
Metric TopKCategoricalAccuracy(const TopKOptions& options = {});
Metric SparseTopKCategoricalAccuracy(const TopKOptions& options = {});
/// The area under a curve, from counts at evenly spaced thresholds.
Metric AUC(const AUCOptions& options = {});

/// The counts of a confusion matrix.
Metric TruePositives(const ThresholdMetricOptions& options = {});
Metric TrueNegatives(const ThresholdMetricOptions& options = {});
Metric FalsePositives(const ThresholdMetricOptions& options = {});
Metric FalseNegatives(const ThresholdMetricOptions& options = {});

/// The best of the first among the thresholds at which the second is at least as given.
Metric PrecisionAtRecall(double recall, const OperatingPointOptions& options = {});
Metric RecallAtPrecision(double precision, const OperatingPointOptions& options = {});
Metric SensitivityAtSpecificity(double specificity, const OperatingPointOptions& options = {});
Metric SpecificityAtSensitivity(double sensitivity, const OperatingPointOptions& options = {});

/// The harmonic mean of precision and recall, in which recall counts `beta` times as much. Targets are one-hot.
Metric F1Score(const FScoreOptions& options = {});
Metric FBetaScore(double beta, const FScoreOptions& options = {});

/// Intersection over union: its mean over some classes, or all. As in Keras, sample weights are cut to whole numbers.
Metric IoU(int numClasses, const std::vector<int>& targetClassIds, const IoUOptions& options = {});
Metric MeanIoU(int numClasses, const IoUOptions& options = {});
Metric BinaryIoU(const BinaryIoUOptions& options = {});

/// The share of the targets' variance that the predictions explain.
Metric R2Score(const R2ScoreOptions& options = {});

}  // namespace metrics
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
LAMINA_END_PUBLIC
