#pragma once

#include <lamina/models/metrics.hpp>

#include "training/loss_functions.hpp"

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

/// A metric in two halves: a few sums for each batch, and its value from their totals over all the batches.
struct MetricRule {
  std::string name;
  std::function<Scores(const Outcome&)> tally;
  std::function<double(std::span<const double>)> result;
};

/// Throws ValueError for a metric or an option that lamina lacks.
MetricRule ruleOf(const Metric& metric);

/// Whether a higher value is better. Nothing for a function of the user's.
std::optional<bool> rises(const Metric& metric);

/// The `result` of a mean, whose tally is a sum and a count.
double ratioOf(std::span<const double> totals);

}  // namespace lamina::detail
