// The metrics that count right and wrong predictions at thresholds.
#include "training/metric_rule.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace lamina::detail {

using namespace ops;

namespace {

/// At one threshold.
struct Confusion {
  double truePositives;
  double falsePositives;
  double falseNegatives;
  double trueNegatives;
};

using Confusions = std::vector<Confusion>;
using Reading = double (*)(const Confusion&);

double precisionOf(const Confusion& at) { return quotient(at.truePositives, at.truePositives + at.falsePositives); }
double recallOf(const Confusion& at) { return quotient(at.truePositives, at.truePositives + at.falseNegatives); }
double specificityOf(const Confusion& at) { return quotient(at.trueNegatives, at.trueNegatives + at.falsePositives); }
double falseAlarmRateOf(const Confusion& at) {
  return quotient(at.falsePositives, at.trueNegatives + at.falsePositives);
}

template <double Confusion::* Count>
double countOfCell(const Confusion& at) {
  return at.*Count;
}

constexpr float belowAll = -std::numeric_limits<float>::infinity();
constexpr float outsideTopK = -1e10F;

/// Of equal ones, the earlier are kept.
Tensor keepingTop(const Tensor& p, int k) {
  const std::int64_t classes = p.shape().back().value();
  if (k < 1 || k > classes) fail<ValueError>("top_k must be from 1 to the {} classes, but got {}", classes, k);
  const Tensor least = sliceAxis(sort(p), -1, {classes - k, classes - k + 1});
  const Tensor isAbove = greater(p, least);
  const Tensor isTied = equal(p, least);
  const Tensor hasRoom = lessEqual(cumsum(isTied) + sum(isAbove, {-1}, true), k);
  return where(logicalOr(isAbove, logicalAnd(isTied, hasRoom)), p, outsideTopK);
}

struct Counting {
  std::vector<float> thresholds;
  std::optional<int> topK{};
  std::optional<int> classId{};
  bool fromLogits = false;
  bool keepsLabelsApart = false;
  std::vector<float> labelWeights{};

  /// For each label, and for its positive targets and then its negative ones: their whole weight, and then that of
  /// those which are predicted above each threshold.
  Scores operator()(const Outcome& outcome) const {
    return onEqualShapes([&](const Tensor& t, const Tensor& p) { return count(t, p, outcome); })(outcome.target,
                                                                                                 outcome.prediction);
  }

  /// For each label.
  std::vector<Confusions> read(std::span<const double> totals) const {
    std::vector<Confusions> labels;
    for (const std::size_t width = thresholds.size() + 1; !totals.empty(); totals = totals.subspan(2 * width)) {
      labels.emplace_back();
      for (std::size_t at = 1; at < width; ++at) {
        labels.back().push_back(
            {totals[at], totals[width + at], totals[0] - totals[at], totals[width] - totals[width + at]});
      }
    }
    return labels;
  }

 private:
  Tensor count(Tensor t, Tensor p, const Outcome& outcome) const {
    if (fromLogits) p = sigmoid(p);
    if (topK) p = keepingTop(p, *topK);
    if (classId) {
      if (p.rank() < 2) throw ShapeError("class_id needs predictions with an axis of classes");
      for (Tensor* x : {&t, &p}) *x = take(*x, Tensor::of<std::int32_t>({1}, {*classId}), -1);
    }
    if (!labelWeights.empty() && p.shape().back() != std::ssize(labelWeights)) {
      fail<ShapeError>("there are {} for predictions of the shape {}", countOf(labelWeights.size(), "label weight"),
                       p.shape());
    }
    Tensor weights = weightsFor(outcome, p.shape());
    if (!keepsLabelsApart && !labelWeights.empty()) weights = weights * Tensor({labelWeights.size()}, labelWeights);
    const auto byLabel = [&](const Tensor& x) {
      return transpose(reshape(x, {-1, keepsLabelsApart ? p.shape().back() : 1}), {1, 0});
    };
    std::vector<float> limits = thresholds;
    limits.insert(limits.begin(), belowAll);
    const Tensor byTarget = stack({byLabel(weights * notEqual(t, 0)), byLabel(weights * equal(t, 0))}, 1);
    return reshape(matmul(byTarget, greater(expandDims(byLabel(p), -1), Tensor({limits.size()}, limits))), {-1});
  }
};

/// From 0 to 1.
std::vector<float> evenThresholds(OptionReader& options, int fewest) {
  constexpr int most = 100'000;
  const int count = options.take("num_thresholds", 200);
  if (count < fewest || count > most) fail<ValueError>("num_thresholds must be from {} to {}", fewest, most);
  std::vector<float> thresholds(count, 0.5F);
  for (int index = 0; count > 1 && index < count; ++index)
    thresholds[index] = static_cast<float>(index / (count - 1.0));
  return thresholds;
}

/// `isShare` is for precision and recall, which have more options than the counts.
auto atEachThreshold(Reading reading, bool isShare, bool rises) {
  return [=](OptionReader& options) {
    Counting counting{options.takeList<float>("thresholds")};
    if (isShare) {
      counting.topK = options.take<std::optional<int>>("top_k", {});
      counting.classId = options.take<std::optional<int>>("class_id", {});
    }
    if (counting.thresholds.empty()) counting.thresholds = {counting.topK ? outsideTopK : 0.5F};
    const auto result = [=](std::span<const double> totals) {
      std::vector<double> values;
      std::ranges::transform(counting.read(totals).at(0), std::back_inserter(values), reading);
      return values;
    };
    return MetricRule{counting, result, rises};
  };
}

auto bestWhere(Reading wanted, const char* key, Reading constrained) {
  return [=](OptionReader& options) {
    const auto least = static_cast<float>(options.takeFraction(key, std::numeric_limits<double>::quiet_NaN()));
    const Counting counting{.thresholds = evenThresholds(options, 1),
                            .classId = options.take<std::optional<int>>("class_id", {})};
    const auto result = [=](std::span<const double> totals) {
      const std::vector<Confusions> labels = counting.read(totals);
      double best = 0;
      for (const Confusion& at : labels[0]) {
        if (static_cast<float>(constrained(at)) >= least) best = std::max(best, wanted(at));
      }
      return std::vector{best};
    };
    return MetricRule{counting, result, true};
  };
}

/// Between thresholds it is the counts that are linear, not the precision (Davis and Goadrich, 2006).
double stripUnderPrecision(const Confusion& low, const Confusion& high) {
  const double more = low.truePositives + low.falsePositives;
  const double fewer = high.truePositives + high.falsePositives;
  const double gained = low.truePositives - high.truePositives;
  const double slope = quotient(gained, more - fewer);
  const double curved = fewer > 0 ? (high.truePositives - slope * fewer) * std::log(more / fewer) : 0;
  return quotient(slope * (gained + curved), low.truePositives + low.falseNegatives);
}

/// How much better than chance it does, given one kind of its errors (Flach and Kull, 2015).
double gainOverChance(const Confusion& at, double errors) {
  const double odds = quotient(at.truePositives + at.falseNegatives, at.trueNegatives + at.falsePositives);
  return 1 - odds * quotient(errors, at.truePositives);
}

double recallGainOf(const Confusion& at) {
  return at.truePositives == 0 ? 0 : std::max(gainOverChance(at, at.falseNegatives), 0.0);
}

double precisionGainOf(const Confusion& at) { return gainOverChance(at, at.falsePositives); }

using Strip = std::function<double(const Confusion& low, const Confusion& high)>;

Strip takeStrip(OptionReader& options) {
  constexpr std::array<std::pair<Reading, Reading>, 3> curves{
      {{falseAlarmRateOf, recallOf}, {recallOf, precisionOf}, {recallGainOf, precisionGainOf}}};
  const std::size_t curve = options.takeChoice("curve", {"ROC", "PR", "PRGAIN"});
  const std::size_t summation = options.takeChoice("summation_method", {"interpolation", "minoring", "majoring"});
  if (curve == 1 && summation == 0) return stripUnderPrecision;
  return [x = curves.at(curve).first, y = curves.at(curve).second, summation](const Confusion& low,
                                                                              const Confusion& high) {
    const std::array heights{std::midpoint(y(low), y(high)), std::min(y(low), y(high)), std::max(y(low), y(high))};
    return (x(low) - x(high)) * heights.at(summation);
  };
}

MetricRule areaUnderCurve(OptionReader& options) {
  Counting counting{.thresholds = evenThresholds(options, 2),
                    .fromLogits = options.take("from_logits", false),
                    .keepsLabelsApart = options.take("multi_label", false)};
  options.take("num_labels", 0);  // which the predictions show
  if (const std::vector<float> given = options.takeList<float>("thresholds"); !given.empty()) {
    counting.thresholds.assign(given.size() + 2, 0);
    std::ranges::partial_sort_copy(given, std::span(counting.thresholds).subspan(1));
  }
  counting.thresholds.front() = belowAll;
  counting.thresholds.back() = -belowAll;
  counting.labelWeights = options.takeList<float>("label_weights");
  const auto result = [counting, strip = takeStrip(options)](std::span<const double> totals) {
    const std::vector<Confusions> labels = counting.read(totals);
    const bool areWeighted = counting.keepsLabelsApart && !counting.labelWeights.empty();
    double area = 0;
    double allWeights = 0;
    for (std::size_t label = 0; label < labels.size(); ++label) {
      const double weight = areWeighted ? counting.labelWeights[label] : 1;
      for (std::size_t at = 1; at < labels[label].size(); ++at)
        area += weight * strip(labels[label][at - 1], labels[label][at]);
      allWeights += weight;
    }
    return std::vector{quotient(area, allWeights)};
  };
  return {counting, result, true};
}

}  // namespace

const MetricTable& confusionMetrics() {
  static const MetricTable table{
      {"auc", areaUnderCurve},
      {"precision", atEachThreshold(precisionOf, true, true)},
      {"recall", atEachThreshold(recallOf, true, true)},
      {"true_positives", atEachThreshold(countOfCell<&Confusion::truePositives>, false, true)},
      {"true_negatives", atEachThreshold(countOfCell<&Confusion::trueNegatives>, false, true)},
      {"false_positives", atEachThreshold(countOfCell<&Confusion::falsePositives>, false, false)},
      {"false_negatives", atEachThreshold(countOfCell<&Confusion::falseNegatives>, false, false)},
      {"precision_at_recall", bestWhere(precisionOf, "recall", recallOf)},
      {"recall_at_precision", bestWhere(recallOf, "precision", precisionOf)},
      {"sensitivity_at_specificity", bestWhere(recallOf, "specificity", specificityOf)},
      {"specificity_at_sensitivity", bestWhere(specificityOf, "sensitivity", recallOf)}};
  return table;
}

}  // namespace lamina::detail
