// The metrics that have options. The others go by name, such as "accuracy", and so does any loss.
#pragma once

#include <lamina/models/measure.hpp>

#include <cstdint>

namespace lamina {

/// What training reports, and does not minimise.
using Metric = Measure<struct MetricRole>;

struct ThresholdMetricOptions {
  double threshold = 0.5;  ///< A prediction above it counts as positive
  std::string name{};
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

}  // namespace metrics
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
