// From the options of losses and metrics to the configs that Keras saves.
#include <lamina/models/losses.hpp>
#include <lamina/models/metrics.hpp>

namespace lamina {
namespace {

template <class Options>
Config crossentropy(const Options& options, Config config = {}) {
  config.set("from_logits", options.fromLogits);
  config.set("label_smoothing", options.labelSmoothing);
  config.set("axis", options.axis);
  return config;
}

Metric named(const char* className, const std::string& name, Config config) {
  if (!name.empty()) config.set("name", name);
  return {className, std::move(config)};
}

ConfigValue axesOrNull(const std::vector<int>& axes) { return axes.empty() ? ConfigValue() : axes; }

Metric thresholded(const char* className, const ThresholdMetricOptions& options) {
  Config config{{"thresholds", options.thresholds.empty() ? ConfigValue(options.threshold) : options.thresholds}};
  if (options.topK && options.thresholds.empty()) config.set("thresholds", nullptr);
  if (options.topK) config.set("top_k", *options.topK);
  if (options.classId) config.set("class_id", *options.classId);
  return named(className, options.name, config);
}

Metric operatingPoint(const char* className, const char* key, double least, const OperatingPointOptions& options) {
  return named(className, options.name,
               {{key, least}, {"num_thresholds", options.numThresholds}, {"class_id", options.classId}});
}

Config fScoreConfig(const FScoreOptions& options) {
  const ConfigValue::List averages{nullptr, "micro", "macro", "weighted"};
  return {{"average", averages.at(static_cast<std::size_t>(options.average))}, {"threshold", options.threshold}};
}

Config overlapConfig(int classes, const IoUOptions& options) {
  return {{"num_classes", classes},
          {"ignore_class", options.ignoreClass},
          {"sparse_y_true", options.sparseYTrue},
          {"sparse_y_pred", options.sparseYPred},
          {"axis", options.axis}};
}

}  // namespace

namespace losses {

Loss BinaryCrossentropy(const CrossentropyOptions& options) { return {"BinaryCrossentropy", crossentropy(options)}; }

Loss CategoricalCrossentropy(const CrossentropyOptions& options) {
  return {"CategoricalCrossentropy", crossentropy(options)};
}

Loss SparseCategoricalCrossentropy(const SparseCrossentropyOptions& options) {
  return {"SparseCategoricalCrossentropy",
          Config{{"from_logits", options.fromLogits}, {"ignore_class", options.ignoreClass}, {"axis", options.axis}}};
}

Loss BinaryFocalCrossentropy(const BinaryFocalOptions& options) {
  const Config focus{
      {"apply_class_balancing", options.applyClassBalancing}, {"alpha", options.alpha}, {"gamma", options.gamma}};
  return {"BinaryFocalCrossentropy", crossentropy(options, focus)};
}

Loss CategoricalFocalCrossentropy(const CategoricalFocalOptions& options) {
  return {"CategoricalFocalCrossentropy", crossentropy(options, {{"alpha", options.alpha}, {"gamma", options.gamma}})};
}

Loss Huber(double delta) { return {"Huber", Config{{"delta", delta}}}; }
Loss CosineSimilarity(int axis) { return {"CosineSimilarity", Config{{"axis", axis}}}; }

Loss Dice(const std::vector<int>& axes) { return {"Dice", Config{{"axis", axesOrNull(axes)}}}; }
Loss CTC() { return {"CTC", Config()}; }
Loss CategoricalGeneralizedCrossEntropy(double q) { return {"CategoricalGeneralizedCrossEntropy", Config{{"q", q}}}; }

Loss Tversky(const TverskyOptions& options) {
  return {"Tversky", Config{{"alpha", options.alpha}, {"beta", options.beta}, {"axis", axesOrNull(options.axes)}}};
}

Loss Circle(const CircleOptions& options) {
  return {"Circle",
          Config{{"gamma", options.gamma}, {"margin", options.margin}, {"remove_diagonal", options.removeDiagonal}}};
}

}  // namespace losses

namespace metrics {

Metric BinaryAccuracy(const ThresholdMetricOptions& options) {
  if (!options.thresholds.empty() || options.topK || options.classId) {
    throw ValueError("BinaryAccuracy takes just one threshold");
  }
  return named("BinaryAccuracy", options.name, {{"threshold", options.threshold}});
}

Metric Precision(const ThresholdMetricOptions& options) { return thresholded("Precision", options); }
Metric Recall(const ThresholdMetricOptions& options) { return thresholded("Recall", options); }
Metric TruePositives(const ThresholdMetricOptions& options) { return thresholded("TruePositives", options); }
Metric TrueNegatives(const ThresholdMetricOptions& options) { return thresholded("TrueNegatives", options); }
Metric FalsePositives(const ThresholdMetricOptions& options) { return thresholded("FalsePositives", options); }
Metric FalseNegatives(const ThresholdMetricOptions& options) { return thresholded("FalseNegatives", options); }

Metric TopKCategoricalAccuracy(const TopKOptions& options) {
  return named("TopKCategoricalAccuracy", options.name, {{"k", options.k}});
}

Metric SparseTopKCategoricalAccuracy(const TopKOptions& options) {
  return named("SparseTopKCategoricalAccuracy", options.name, {{"k", options.k}});
}

Metric AUC(const AUCOptions& options) {
  Config config{{"num_thresholds", options.numThresholds},
                {"curve", options.curve == Curve::Roc ? "ROC" : "PR"},
                {"from_logits", options.fromLogits}};
  if (!options.thresholds.empty()) config.set("thresholds", options.thresholds);
  if (options.multiLabel) config.set("multi_label", true);
  if (!options.labelWeights.empty()) config.set("label_weights", options.labelWeights);
  return named("AUC", options.name, config);
}

Metric PrecisionAtRecall(double recall, const OperatingPointOptions& options) {
  return operatingPoint("PrecisionAtRecall", "recall", recall, options);
}

Metric RecallAtPrecision(double precision, const OperatingPointOptions& options) {
  return operatingPoint("RecallAtPrecision", "precision", precision, options);
}

Metric SensitivityAtSpecificity(double specificity, const OperatingPointOptions& options) {
  return operatingPoint("SensitivityAtSpecificity", "specificity", specificity, options);
}

Metric SpecificityAtSensitivity(double sensitivity, const OperatingPointOptions& options) {
  return operatingPoint("SpecificityAtSensitivity", "sensitivity", sensitivity, options);
}

Metric F1Score(const FScoreOptions& options) { return named("F1Score", options.name, fScoreConfig(options)); }

Metric FBetaScore(double beta, const FScoreOptions& options) {
  Config config = fScoreConfig(options);
  config.set("beta", beta);
  return named("FBetaScore", options.name.empty() ? "fbeta_score" : options.name, config);
}

Metric IoU(int numClasses, const std::vector<int>& targetClassIds, const IoUOptions& options) {
  Config config = overlapConfig(numClasses, options);
  config.set("target_class_ids", targetClassIds);
  return named("IoU", options.name, config);
}

Metric MeanIoU(int numClasses, const IoUOptions& options) {
  return named("MeanIoU", options.name, overlapConfig(numClasses, options));
}

Metric BinaryIoU(const BinaryIoUOptions& options) {
  return named("BinaryIoU", options.name,
               {{"target_class_ids", options.targetClassIds}, {"threshold", options.threshold}});
}

Metric R2Score(const R2ScoreOptions& options) {
  const ConfigValue::List aggregations{"uniform_average", "variance_weighted_average", nullptr};
  return named("R2Score", options.name,
               {{"class_aggregation", aggregations.at(static_cast<std::size_t>(options.classAggregation))},
                {"num_regressors", options.numRegressors}});
}

}  // namespace metrics
}  // namespace lamina
