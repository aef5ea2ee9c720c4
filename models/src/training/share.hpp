// One process' part in training on a Cluster. Without one, it has the whole batch, and nothing here does anything.
#pragma once

#include <lamina/models/model.hpp>

namespace lamina::detail {

struct Shard {
  Batch samples;
  /// Of the whole batch. Where there are too few samples to go round, it is 0, and `samples` are a stand-in.
  float fraction = 1;
};

Shard shardOf(Batch batch, const Cluster* cluster);

/// Gives every process the weights and the seed of the first.
std::int64_t followFirst(Cluster& cluster, const Model& model, std::int64_t seed);

/// The same inside a trace.
class Share {
 public:
  Share() = default;
  Share(Cluster& cluster, Tensor fraction) : cluster_(&cluster), fraction_(std::move(fraction)) {}

  /// This process' term of a sum over the samples, and of a mean over them.
  Tensor ofSum(const Tensor& x) const;
  Tensor ofMean(const Tensor& x) const;
  /// Adds up the terms of all the processes.
  Tensor combine(const Tensor& term) const;
  Tensor total(const Tensor& x) const { return combine(ofSum(x)); }

 private:
  Cluster* cluster_ = nullptr;
  Tensor fraction_;
};

}  // namespace lamina::detail
