#include "training/samples.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "models/hub_origin.hpp"
#include "models/shuffling.hpp"

#include <numeric>

namespace lamina::detail {

std::int64_t countSamples(const Batch& samples) {
  if (samples.inputs.empty()) throw ValueError("there are no inputs");
  const Shape& first = samples.inputs[0].shape();
  if (first.rank() == 0 || first[0] == 0) fail<ShapeError>("an input of the shape {} has no samples", first);
  const auto check = [&](const Tensors& tensors, std::string_view what) {
    for (const Tensor& tensor : tensors) {
      if (tensor.rank() > 0 && tensor.shape()[0] == first[0]) continue;
      fail<ShapeError>("the first input has {}, but {} has the shape {}", countOf(first[0].value(), "sample"), what,
                       tensor.shape());
    }
  };
  check(samples.inputs, "another");
  check(samples.targets, "a target");
  check(samples.sampleWeight, "a tensor of sample weights");
  return first[0].value();
}

std::int64_t countSamples(const SampleRows& samples) {
  return countSamples(Batch{abstractOf(samples.inputs), abstractOf(samples.targets), abstractOf(samples.sampleWeight)});
}

SampleRows sampleRowsOf(const Batch& samples) {
  return {rowsOf(samples.inputs), rowsOf(samples.targets), rowsOf(samples.sampleWeight)};
}

Batch withClassWeights(Batch batch, const std::map<std::int64_t, float>& weights) {
  if (weights.empty()) return batch;
  if (batch.targets.size() != 1) throw ValueError("classWeight needs a model with one target");
  if (!batch.sampleWeight.empty()) throw ValueError("give classWeight or sampleWeight, not both");
  Tensor classes = batch.targets[0];
  if (classes.rank() > 1) classes = classes.shape().back() == 1 ? ops::squeeze(classes, -1) : ops::argmax(classes);
  classes = toIds(ops::round(classes));
  std::vector<float> values;
  for (const std::int64_t label : classes.values<std::int64_t>()) {
    values.push_back(weights.contains(label) ? weights.at(label) : 1);
  }
  batch.sampleWeight = Tensor(classes.shape(), std::move(values));
  return batch;
}

Batch withNextTokens(const Model& model, Batch batch) {
  const TextPreprocessor* preprocessor = causalPreprocessorOf(model);
  if (preprocessor == nullptr || batch.inputs.size() != 1) return batch;
  if (!batch.targets.empty() || !batch.sampleWeight.empty()) {
    throw ValueError("a language model learns from its texts alone, so it takes no targets or sample weights");
  }
  const TextPreprocessor::NextTokens next = preprocessor->nextTokens(batch.inputs[0]);
  return {batch.inputs, next.ids, next.weights};
}

SampleBatches::SampleBatches(SampleRows samples, std::int64_t first, std::int64_t last, std::int64_t batchSize,
                             std::optional<std::int64_t> seed)
    : samples_(std::move(samples)), first_(first), batchSize_(batchSize), seed_(seed), order_(last - first) {
  if (batchSize < 1) fail<ValueError>("batchSize must be at least 1, but got {}", batchSize);
}

void SampleBatches::startEpoch(int epoch) {
  std::iota(order_.begin(), order_.end(), first_);
  if (seed_) shuffleForEpoch(order_, *seed_, epoch);
}

Batch SampleBatches::batch(std::int64_t index) {
  const auto first = order_.begin() + index * batchSize_;
  const std::int64_t count = std::min<std::int64_t>(batchSize_, order_.end() - first);
  const auto pick = [rows = std::span(first, first + count)](const RowsList& arrays) {
    Tensors picked;
    for (const RowsPtr& array : arrays) picked.push_back(array->pick(rows));
    return picked;
  };
  return {pick(samples_.inputs), pick(samples_.targets), pick(samples_.sampleWeight)};
}

}  // namespace lamina::detail
