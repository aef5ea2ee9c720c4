#pragma once

#include <lamina/models/training.hpp>

#include "models/streamed.hpp"

#include <cstdint>
#include <optional>

namespace lamina::detail {

/// Throws ShapeError unless all the tensors have the same number of samples, and at least one.
std::int64_t countSamples(const Batch& samples);
std::int64_t countSamples(const SampleRows& samples);

SampleRows sampleRowsOf(const Batch& samples);

/// Gives each sample the weight of its class.
Batch withClassWeights(Batch batch, const std::map<std::int64_t, float>& weights);

/// A causal language model's texts are their own targets.
Batch withNextTokens(const Model& model, Batch batch);

/// Batches from the samples [first, last) of some arrays.
class SampleBatches final : public Dataset {
 public:
  /// With a `seed` it shuffles, in an order that depends only on that and the epoch.
  SampleBatches(SampleRows samples, std::int64_t first, std::int64_t last, std::int64_t batchSize,
                std::optional<std::int64_t> seed = {});

  void startEpoch(int epoch) override;
  std::int64_t batchCount() const override { return (std::ssize(order_) - 1) / batchSize_ + 1; }
  Batch batch(std::int64_t index) override;

 private:
  SampleRows samples_;
  std::int64_t first_;
  std::int64_t batchSize_;
  std::optional<std::int64_t> seed_;
  std::vector<std::int64_t> order_;
};

}  // namespace lamina::detail
