#include "training/metric_rule.hpp"

#include <lamina/core/ops.hpp>

#include "core/ids.hpp"
#include "core/spelling.hpp"
#include "layers/naming.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {

using namespace ops;

namespace {

/// Every sample counts the same, however many values it has.
auto tallyMean(Scorer score) {
  return [score = std::move(score)](const Outcome& outcome) {
    Scores scores = score(outcome.target, outcome.prediction);
    if (!spreadOverSamples(scores, outcome)) {
      scores.values = stack({scores.values, Tensor::full({}, 1)});
      return scores;
    }
    const Shape shape = scores.values.shape();
    Tensor weights = Tensor::full(shape, 1);
    for (const std::optional<Tensor>& factor : {outcome.sampleWeight, outcome.mask, scores.mask}) {
      if (factor) weights = weights * alignWeights(*factor, shape);
    }
    scores.values = stack({mean(scores.values * weights), mean(weights)}) * outcome.prediction.shape()[0].value();
    return scores;
  };
}

Scorer binaryAccuracy(float threshold) {
  return onEqualShapes(
      [threshold](const Tensor& t, const Tensor& p) { return equal(t, cast(greater(p, threshold), DType::Float32)); });
}

/// `isRight` gets class numbers, which come one-hot unless they are `sparse`.
Scorer onLabels(bool sparse, const std::function<Tensor(const Tensor& labels, const Tensor& p)>& isRight) {
  if (!sparse) return onEqualShapes([=](const Tensor& t, const Tensor& p) { return isRight(argmax(t), p); });
  return [=](const Tensor& t, const Tensor& p) {
    Scores scores(cast(isRight(labelsFor(t, p), p), DType::Float32));
    if (t.dtype() == DType::Float32) scores.labelsAreValid = all(mayBeIds(t));
    return scores;
  };
}

Scorer classAccuracy(bool sparse) {
  return onLabels(sparse, [](const Tensor& labels, const Tensor& p) { return equal(labels, argmax(p)); });
}

/// A tie at the boundary counts as inside.
Scorer topAccuracy(bool sparse, int k) {
  return onLabels(sparse, [k](const Tensor& labels, const Tensor& p) {
    const Tensor isLabel = equal(expandDims(labels, -1), arange(p.shape().back()));
    const Tensor better = sum(greater(p, sum(where(isLabel, p, 0), {-1}, true)), {-1});
    return logicalAnd(less(better, k), any(isLabel, {-1}));
  });
}

Scores fittingAccuracy(const Tensor& t, const Tensor& p) {
  const Labelling labelling = labellingOf(t, p);
  return (labelling == Labelling::Binary ? binaryAccuracy(0.5F) : classAccuracy(labelling == Labelling::Sparse))(t, p);
}

/// The name of what it computes. Keras wraps a function in a class, which has any name.
std::string functionOf(const Metric& metric) {
  if (metric.function()) return "";
  if (metric.name() != "MeanMetricWrapper" || !metric.config()) return canonicalName(metric.name());
  const ConfigValue& function = metric.config()->at("fn");
  if (function.isText()) return canonicalName(function.text());
  const ConfigValue& name = function.config().at("config");
  if (!name.isText()) fail<ValueError>("lamina cannot wrap a {}", function.config().at("class_name").toString());
  return canonicalName(name.text());
}

Scorer correlation(int axis, bool isConcordance) {
  return onEqualShapes([=](const Tensor& t, const Tensor& p) {
    const Tensor targetMean = mean(t, {axis}, true);
    const Tensor predictedMean = mean(p, {axis}, true);
    const Tensor covariance = mean((t - targetMean) * (p - predictedMean), {axis});
    const Tensor targetVariance = variance(t, {axis});
    const Tensor predictedVariance = variance(p, {axis});
    if (!isConcordance) return covariance / sqrt(targetVariance) / sqrt(predictedVariance);
    return covariance * 2 /
           (targetVariance + predictedVariance + square(squeeze(targetMean - predictedMean, axis)) + 1e-7F);
  });
}

Scorer amongFirstIds(int k) {
  return [k](const Tensor& t, const Tensor& p) {
    return Scores(cast(any(equal(expandDims(labelsFor(t, p), -1), sliceAxis(p, -1, {0, k})), {-1}), DType::Float32));
  };
}

/// The means that are better when they are higher.
const std::map<std::string, Scorer (*)(OptionReader&)>& risingMeans() {
  using Options = OptionReader&;
  static const std::map<std::string, Scorer (*)(Options)> means{
      {"accuracy", [](Options) { return Scorer(fittingAccuracy); }},
      {"binary_accuracy", [](Options with) { return binaryAccuracy(with.take("threshold", 0.5F)); }},
      {"categorical_accuracy", [](Options) { return classAccuracy(false); }},
      {"sparse_categorical_accuracy", [](Options) { return classAccuracy(true); }},
      {"top_k_categorical_accuracy", [](Options with) { return topAccuracy(false, with.take("k", 5)); }},
      {"sparse_top_k_categorical_accuracy",
       [](Options with) {
         const int k = with.take("k", 5);
         return with.take("from_sorted_ids", false) ? amongFirstIds(k) : topAccuracy(true, k);
       }},
      {"pearson_correlation", [](Options with) { return correlation(with.take("axis", -1), false); }},
      {"concordance_correlation", [](Options with) { return correlation(with.take("axis", -1), true); }}};
  return means;
}

constexpr const char* rootMeanSquare = "root_mean_squared_error";

[[noreturn]] void refuseMetric(const Metric& metric, const std::string& name) {
  std::vector<std::string> known = lossNames();
  known.emplace_back(rootMeanSquare);
  for (const auto& entry : risingMeans()) known.push_back(entry.first);
  for (const MetricTable* table : {&confusionMetrics(), &classwiseMetrics()}) {
    for (const auto& entry : *table) known.push_back(entry.first);
  }
  fail<ValueError>("lamina has no such metric{}{}", metric.name() == "MeanMetricWrapper" ? " as " + quote(name) : "",
                   didYouMean(name, known));
}

/// For a metric that is a mean: what it is the mean of, and whether that should rise.
std::pair<Scorer, std::optional<bool>> findScorer(const Metric& metric, const std::string& name,
                                                  OptionReader& options) {
  if (metric.function()) return {onAlignedRanks(metric.function()), std::nullopt};
  if (name == "accuracy" && metric.config()) return {onEqualShapes(equal), true};
  if (risingMeans().contains(name)) return {risingMeans().at(name)(options), true};
  Scorer loss = findLossFunction(name, options);
  if (!loss) refuseMetric(metric, name);
  if (name != "cosine_similarity" || metric.name() == "MeanMetricWrapper") return {loss, false};
  return {[loss](const Tensor& t, const Tensor& p) { return Scores(-loss(t, p).values); }, true};
}

MetricRule ruleWithState(const Metric& metric) {
  const auto tally = [score = onAlignedRanks(metric.function())](const Outcome& outcome) {
    Tensor amounts = score(outcome.target, outcome.prediction).values;
    if (amounts.rank() < 2 || amounts.shape()[0] != outcome.prediction.shape()[0]) {
      fail<ShapeError>("its function must give (samples, sums), but gave {}", amounts.shape());
    }
    amounts = amounts * weightsFor(outcome, amounts.shape());
    if (outcome.mask && outcome.mask->rank() < amounts.rank())
      amounts = amounts * alignWeights(*outcome.mask, amounts.shape());
    return Scores(sum(reshape(amounts, {-1, amounts.shape().back()}), {0}));
  };
  return {tally, [result = metric.result()](std::span<const double> totals) { return std::vector{result(totals)}; }};
}

/// Nothing for a metric that is a plain mean.
std::optional<MetricRule> findRule(const Metric& metric, const std::string& name, OptionReader& options) {
  if (metric.result()) return ruleWithState(metric);
  for (const MetricTable* table : {&confusionMetrics(), &classwiseMetrics()}) {
    if (table->contains(name)) return table->at(name)(options);
  }
  if (name != rootMeanSquare) return std::nullopt;
  return MetricRule{tallyMean(onEqualShapes([](const Tensor& t, const Tensor& p) { return square(p - t); })),
                    [](std::span<const double> totals) { return std::vector{std::sqrt(ratioOf(totals)[0])}; }, false};
}

}  // namespace

bool spreadOverSamples(Scores& scores, const Outcome& outcome) {
  if (scores.values.rank() > 0) return true;
  if (!outcome.sampleWeight && !outcome.mask) return false;
  scores.values = broadcastTo(scores.values, outcome.prediction.shape().slice(0, 1));
  return true;
}

std::vector<double> ratioOf(std::span<const double> totals) { return {quotient(totals[0], totals[1])}; }

Tensor weightsFor(const Outcome& outcome, const Shape& values) {
  return alignWeights(outcome.sampleWeight.value_or(Tensor::full({}, 1)), values);
}

MetricRule ruleOf(const Metric& metric) {
  return withContext("the metric " + quote(metric.name()), [&] {
    OptionReader options(metric.config().value_or(Config()));
    const std::string function = functionOf(metric);
    MetricRule rule = findRule(metric, function, options).value_or(MetricRule());
    if (!rule.tally) {
      const auto [scorer, rises] = findScorer(metric, function, options);
      rule = {tallyMean(scorer), ratioOf, rises};
    }
    rule.name = options.take("name", metric.config() ? snakeCase(metric.name()) : metric.name());
    options.finish({"dtype", "fn"});
    return rule;
  });
}

}  // namespace lamina::detail

template <>
lamina::Tensor lamina::Metric::operator()(const Tensor& target, const Tensor& prediction) const {
  using namespace detail;
  return withContext("the metric " + quote(name()), [&] {
    OptionReader options(config().value_or(Config()));
    if (findRule(*this, functionOf(*this), options)) throw ValueError("it has no value for a single sample");
    const Scorer scorer = findScorer(*this, functionOf(*this), options).first;
    options.finish({"name", "dtype", "fn"});
    return valuesOf(scorer(target, prediction));
  });
}
