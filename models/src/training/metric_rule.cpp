#include "training/metric_rule.hpp"

#include <lamina/core/ops.hpp>

#include "core/ids.hpp"
#include "layers/naming.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {

using namespace ops;

namespace {

double quotient(double dividend, double divisor) { return divisor == 0 ? 0 : dividend / divisor; }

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

Scorer findScorer(const Metric& metric, const std::string& name, OptionReader& options) {
  if (metric.function()) return onAlignedRanks(metric.function());
  if (name == "accuracy") return metric.config() ? onEqualShapes(equal) : fittingAccuracy;
  if (name == "binary_accuracy") return binaryAccuracy(options.take("threshold", 0.5F));
  const bool sparse = name.starts_with("sparse_");
  const std::string_view stem = std::string_view(name).substr(sparse ? name.find('_') + 1 : 0);
  if (stem == "categorical_accuracy") return classAccuracy(sparse);
  if (stem == "top_k_categorical_accuracy") return topAccuracy(sparse, options.take("k", 5));
  if (name == "root_mean_squared_error")
    return onEqualShapes([](const Tensor& t, const Tensor& p) { return square(p - t); });
  Scorer loss = findLossFunction(name, options);
  if (!loss)
    fail<ValueError>("lamina has no such metric{}", metric.name() == "MeanMetricWrapper" ? " as " + quote(name) : "");
  if (name != "cosine_similarity" || metric.name() == "MeanMetricWrapper") return loss;
  return [loss](const Tensor& t, const Tensor& p) { return Scores(-loss(t, p).values); };
}

/// The weight of the positive samples that are predicted above each threshold, then the same for the negative ones.
/// The first threshold is below every prediction.
auto tallyAbove(const std::vector<float>& thresholds, bool fromLogits = false) {
  return [=](const Outcome& outcome) {
    return onEqualShapes([&](const Tensor& t, const Tensor& p) {
      const Tensor weights = alignWeights(outcome.sampleWeight.value_or(Tensor::full({}, 1)), p.shape());
      const Tensor byClass = stack({reshape(weights * notEqual(t, 0), {-1}), reshape(weights * equal(t, 0), {-1})});
      const Tensor isAbove =
          greater(reshape(fromLogits ? sigmoid(p) : p, {-1, 1}), Tensor({thresholds.size()}, thresholds));
      return reshape(matmul(byClass, isAbove), {-1});
    })(outcome.target, outcome.prediction);
  };
}

constexpr float belowAll = -std::numeric_limits<float>::infinity();

double areaUnderRoc(std::span<const double> totals) {
  const std::span hits = totals.first(totals.size() / 2);
  const std::span alarms = totals.last(hits.size());
  double area = 0;
  for (std::size_t at = 1; at < hits.size(); ++at)
    area += (alarms[at - 1] - alarms[at]) * (hits[at - 1] + hits[at]) / 2;
  return quotient(area, hits[0] * alarms[0]);
}

/// Between thresholds it is the counts that are linear, not the precision (Davis and Goadrich, 2006).
double areaUnderPrecisionRecall(std::span<const double> totals) {
  const std::span hits = totals.first(totals.size() / 2);
  const std::span alarms = totals.last(hits.size());
  double area = 0;
  for (std::size_t at = 1; at < hits.size(); ++at) {
    const double more = hits[at - 1] + alarms[at - 1];
    const double fewer = hits[at] + alarms[at];
    const double gained = hits[at - 1] - hits[at];
    const double slope = quotient(gained, more - fewer);
    area += slope * (gained + (fewer > 0 ? (hits[at] - slope * fewer) * std::log(more / fewer) : 0));
  }
  return quotient(area, hits[0]);
}

MetricRule areaUnderCurve(OptionReader& options) {
  constexpr int mostThresholds = 100'000;
  const int count = options.take("num_thresholds", 200);
  if (count < 2 || count > mostThresholds) fail<ValueError>("num_thresholds must be from 2 to {}", mostThresholds);
  std::vector<float> thresholds = options.take<std::vector<float>>("thresholds", {});
  const bool areGiven = !thresholds.empty();
  for (int index = 1; !areGiven && index < count - 1; ++index)
    thresholds.push_back(static_cast<float>(index / (count - 1.0)));
  thresholds.insert(thresholds.end(), {belowAll, -belowAll});
  std::ranges::sort(thresholds);
  const auto curve = options.take<std::string>("curve", "ROC");
  if ((curve != "ROC" && curve != "PR") ||
      options.take<std::string>("summation_method", "interpolation") != "interpolation") {
    throw ValueError("lamina has the curves ROC and PR, with interpolation");
  }
  return {{},
          tallyAbove(thresholds, options.take("from_logits", false)),
          curve == "ROC" ? areaUnderRoc : areaUnderPrecisionRecall};
}

MetricRule unnamedRule(const Metric& metric, OptionReader& options) {
  const std::string name = functionOf(metric);
  if (name == "auc") return areaUnderCurve(options);
  if (name == "precision" || name == "recall") {
    return {{}, tallyAbove({belowAll, options.take("thresholds", 0.5F)}), [name](std::span<const double> totals) {
              return quotient(totals[1], name == "recall" ? totals[0] : totals[1] + totals[3]);
            }};
  }
  MetricRule rule{{}, tallyMean(findScorer(metric, name, options)), ratioOf};
  if (name == "root_mean_squared_error") {
    rule.result = [](std::span<const double> totals) { return std::sqrt(ratioOf(totals)); };
  }
  return rule;
}

}  // namespace

bool spreadOverSamples(Scores& scores, const Outcome& outcome) {
  if (scores.values.rank() > 0) return true;
  if (!outcome.sampleWeight && !outcome.mask) return false;
  scores.values = broadcastTo(scores.values, outcome.prediction.shape().slice(0, 1));
  return true;
}

std::optional<bool> rises(const Metric& metric) {
  const std::string name = functionOf(metric);
  if (name.empty()) return std::nullopt;
  if (name == "cosine_similarity") return metric.name() != "MeanMetricWrapper";
  return name.ends_with("accuracy") || name == "auc" || name == "precision" || name == "recall";
}

double ratioOf(std::span<const double> totals) { return quotient(totals[0], totals[1]); }

MetricRule ruleOf(const Metric& metric) {
  return withContext("the metric " + quote(metric.name()), [&] {
    OptionReader options(metric.config().value_or(Config()));
    MetricRule rule = unnamedRule(metric, options);
    rule.name = options.take("name", metric.config() ? snakeCase(metric.name()) : metric.name());
    options.finish({"dtype", "fn"});
    return rule;
  });
}

}  // namespace lamina::detail
