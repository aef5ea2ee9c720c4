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

}  // namespace losses

namespace metrics {

Metric BinaryAccuracy(const ThresholdMetricOptions& options) {
  return named("BinaryAccuracy", options.name, {{"threshold", options.threshold}});
}

Metric Precision(const ThresholdMetricOptions& options) {
  return named("Precision", options.name, {{"thresholds", options.threshold}});
}

Metric Recall(const ThresholdMetricOptions& options) {
  return named("Recall", options.name, {{"thresholds", options.threshold}});
}

Metric TopKCategoricalAccuracy(const TopKOptions& options) {
  return named("TopKCategoricalAccuracy", options.name, {{"k", options.k}});
}

Metric SparseTopKCategoricalAccuracy(const TopKOptions& options) {
  return named("SparseTopKCategoricalAccuracy", options.name, {{"k", options.k}});
}

Metric AUC(const AUCOptions& options) {
  return named("AUC", options.name,
               {{"num_thresholds", options.numThresholds},
                {"curve", options.curve == Curve::Roc ? "ROC" : "PR"},
                {"from_logits", options.fromLogits}});
}

}  // namespace metrics
}  // namespace lamina
