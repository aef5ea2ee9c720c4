#pragma once

#include <lamina/models/metrics.hpp>

#include "training/loss_functions.hpp"

#include <map>
#include <span>

namespace lamina::detail {

/// One output of a model on one batch.
struct Outcome {
  Tensor target;
  Tensor prediction;
  std::optional<Tensor> sampleWeight;
  Mask mask;
};

/// The score of a vector of predictions is one number for the whole batch, as its last axis is the samples. Weights or
/// a mask give each sample that score. False if it stays one number.
bool spreadOverSamples(Scores& scores, const Outcome& outcome);

/// One value, or one for each class or threshold.
using MetricResult = std::function<std::vector<double>(std::span<const double> totals)>;

/// A metric in two halves: a few sums for each batch, and its value from their totals over all the batches.
struct MetricRule {
  std::function<Scores(const Outcome&)> tally;
  MetricResult result;
  std::optional<bool> rises{};  ///< Whether a higher value is better, if that is known
  std::string name{};
};

/// By canonical name.
using MetricTable = std::map<std::string, std::function<MetricRule(OptionReader&)>>;

/// Those that count right and wrong predictions at thresholds.
const MetricTable& confusionMetrics();
/// Those that keep sums for each class, or each place on the last axis.
const MetricTable& classwiseMetrics();

/// Throws ValueError for a metric or an option that lamina lacks.
MetricRule ruleOf(const Metric& metric);

/// The `result` of a mean, whose tally is a sum and a count.
std::vector<double> ratioOf(std::span<const double> totals);

inline double quotient(double dividend, double divisor) { return divisor == 0 ? 0 : dividend / divisor; }

/// The sample weights, or ones, for each of some values.
Tensor weightsFor(const Outcome& outcome, const Shape& values);

}  // namespace lamina::detail
