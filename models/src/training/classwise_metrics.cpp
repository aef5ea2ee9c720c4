// The metrics that keep a few sums for each class, or for each place on the last axis.
#include "training/metric_rule.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace lamina::detail {

using namespace ops;

namespace {

/// Sums each of the `terms` over the samples, for targets and predictions of (samples, classes).
auto tallyColumns(std::function<Tensors(const Tensor& t, const Tensor& p, const Tensor& weights)> terms) {
  return [terms = std::move(terms)](const Outcome& outcome) {
    return onEqualShapes([&](const Tensor& t, const Tensor& p) {
      if (p.rank() != 2) fail<ShapeError>("it needs predictions of (samples, classes), but got {}", p.shape());
      return reshape(sum(stack(terms(t, p, weightsFor(outcome, p.shape())), -1), {0}), {-1});
    })(outcome.target, outcome.prediction);
  };
}

template <std::size_t Sums>
std::vector<std::array<double, Sums>> byClass(std::span<const double> totals) {
  std::vector<std::array<double, Sums>> classes(totals.size() / Sums);
  for (std::size_t at = 0; at < totals.size(); ++at) classes[at / Sums].at(at % Sums) = totals[at];
  return classes;
}

double weightedMean(const std::vector<double>& values, const std::vector<double>& weights) {
  return quotient(std::inner_product(values.begin(), values.end(), weights.begin(), 0.0),
                  std::accumulate(weights.begin(), weights.end(), 0.0));
}

double plainMean(const std::vector<double>& values) {
  return weightedMean(values, std::vector<double>(values.size(), 1));
}

MetricRule fScore(OptionReader& options, double beta) {
  if (!(beta > 0)) fail<ValueError>("beta must be positive, but got {}", beta);
  const auto average = static_cast<ClassAverage>(options.takeChoice("average", {"None", "micro", "macro", "weighted"}));
  const auto terms = [threshold = options.take<std::optional<float>>("threshold", {})](const Tensor& t, const Tensor& p,
                                                                                       const Tensor& weights) {
    const Tensor isChosen =
        threshold ? greater(p, *threshold) : logicalAnd(equal(p, max(p, {-1}, true)), greater(abs(p), 1e-9F));
    return Tensors{weights * isChosen * t, weights * isChosen, weights * t};
  };
  const auto result = [=](std::span<const double> totals) {
    std::vector<std::array<double, 3>> classes = byClass<3>(totals);
    for (; average == ClassAverage::Micro && classes.size() > 1; classes.pop_back()) {
      std::ranges::transform(classes[0], classes.back(), classes[0].begin(), std::plus());
    }
    std::vector<double> scores;
    std::vector<double> supports;
    for (const auto& [hits, chosen, wanted] : classes) {
      scores.push_back(quotient((1 + beta * beta) * hits, beta * beta * wanted + chosen));
      supports.push_back(wanted);
    }
    if (average == ClassAverage::EachApart) return scores;
    return std::vector{average == ClassAverage::Weighted ? weightedMean(scores, supports) : plainMean(scores)};
  };
  return {tallyColumns(terms), result, true};
}

MetricRule explainedVariance(OptionReader& options) {
  const std::optional<std::string> aggregation =
      options.takeOrNull<std::string>("class_aggregation", "uniform_average");
  if (aggregation && aggregation != "uniform_average" && aggregation != "variance_weighted_average") {
    fail<ValueError>("there is no class_aggregation {}", quote(*aggregation));
  }
  const int regressors = options.take("num_regressors", 0);
  const auto terms = [](const Tensor& t, const Tensor& p, const Tensor& weights) {
    return Tensors{weights, weights * t, weights * square(t), weights * square(t - p), Tensor::full(p.shape(), 1)};
  };
  const auto result = [=](std::span<const double> totals) {
    std::vector<double> scores;
    std::vector<double> spreads;
    double elements = 0;
    for (const auto& [weight, total, squares, errors, count] : byClass<5>(totals)) {
      const double score = 1 - errors / spreads.emplace_back(squares - total * total / weight);
      scores.push_back(std::isinf(score) ? 0 : score);
      elements += count;
    }
    if (aggregation) scores = {aggregation == "uniform_average" ? plainMean(scores) : weightedMean(scores, spreads)};
    if (regressors <= 0 || regressors >= elements - 1) return scores;
    for (double& score : scores) score = 1 - (1 - score) * (elements - 1) / (elements - regressors - 1);
    return scores;
  };
  return {tallyColumns(terms), result, true};
}

/// Intersection over union.
struct Overlap {
  Overlap(OptionReader& options, int classCount, bool isOneHot)
      : classes(classCount),
        counted(options.takeList<int>("target_class_ids")),
        ignored(options.take<std::optional<int>>("ignore_class", {})),
        hasSparseTargets(options.take("sparse_y_true", !isOneHot)),
        hasSparsePredictions(options.take("sparse_y_pred", !isOneHot)),
        axis(options.take("axis", -1)),
        hasWholeWeights(!options.take<std::string>("dtype", "int").starts_with("float")) {
    constexpr int mostClasses = 1'000'000;
    if (classes < 1 || classes > mostClasses) fail<ValueError>("num_classes must be from 1 to {}", mostClasses);
    if (std::ranges::any_of(counted, [this](int id) { return id < 0 || id >= classes; })) {
      fail<ValueError>("target_class_ids must be among the {} classes", classes);
    }
  }

  /// For each class, the weight of the right predictions of it, and of the union.
  Scores operator()(const Outcome& outcome) const {
    const auto idsOf = [this](const Tensor& x, bool isSparse) {
      return cast(isSparse ? x : argmax(x, axis), DType::Int64);
    };
    Tensor t = idsOf(outcome.target, hasSparseTargets);
    Tensor p =
        idsOf(threshold ? greaterEqual(outcome.prediction, *threshold) : outcome.prediction, hasSparsePredictions);
    if (t.shape().product() != p.shape().product()) {
      fail<ShapeError>("it needs a class for each of the targets {}, but got {}. For scores, set sparseYPred to false",
                       t.shape(), p.shape());
    }
    Tensor weights = reshape(weightsFor(outcome, t.shape()), {-1});
    if (hasWholeWeights) weights = cast(cast(weights, DType::Int64), DType::Float32);
    for (Tensor* ids : {&t, &p}) {
      *ids = reshape(*ids, {-1});
      weights = weights * logicalAnd(greaterEqual(*ids, 0), less(*ids, classes));
    }
    if (ignored) weights = weights * notEqual(t, *ignored);
    const Tensor hits = bincount(t, classes, weights * equal(t, p));
    return reshape(stack({hits, bincount(t, classes, weights) + bincount(p, classes, weights) - hits}, -1), {-1});
  }

  MetricRule rule() const {
    const auto result = [wanted = counted](std::span<const double> totals) {
      const std::vector<std::array<double, 2>> all = byClass<2>(totals);
      std::vector<double> shares;
      for (int id = 0; id < std::ssize(all); ++id) {
        const bool counts = wanted.empty() || std::ranges::count(wanted, id) != 0;
        if (counts && all[id][1] > 0) shares.push_back(all[id][0] / all[id][1]);
      }
      return std::vector{plainMean(shares)};
    };
    return {*this, result, true};
  }

  int classes;
  std::vector<int> counted;  ///< All, if it is empty
  std::optional<int> ignored;
  bool hasSparseTargets;
  bool hasSparsePredictions;
  int axis;
  bool hasWholeWeights;
  std::optional<float> threshold{};
};

auto overlapOfClasses(bool isOneHot) {
  return [=](OptionReader& options) { return Overlap(options, options.take("num_classes", 0), isOneHot).rule(); };
}

MetricRule binaryOverlap(OptionReader& options) {
  Overlap overlap(options, 2, false);
  overlap.threshold = options.take("threshold", 0.5F);
  return overlap.rule();
}

}  // namespace

const MetricTable& classwiseMetrics() {
  static const MetricTable table{
      {"f1_score", [](OptionReader& options) { return fScore(options, 1); }},
      {"f_beta_score", [](OptionReader& options) { return fScore(options, options.take("beta", 1.0)); }},
      {"r2_score", explainedVariance},
      {"io_u", overlapOfClasses(false)},
      {"mean_io_u", overlapOfClasses(false)},
      {"one_hot_io_u", overlapOfClasses(true)},
      {"one_hot_mean_io_u", overlapOfClasses(true)},
      {"binary_io_u", binaryOverlap}};
  return table;
}

}  // namespace lamina::detail
