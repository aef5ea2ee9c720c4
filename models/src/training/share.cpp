#include "training/share.hpp"

#include <lamina/core/ops.hpp>

#include "core/collective.hpp"
#include "layers/variable.hpp"
#include "training/samples.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace lamina::detail {
namespace {

std::vector<float> fromFirst(Cluster& cluster, std::vector<float> values) {
  if (cluster.rank() != 0) std::ranges::fill(values, 0.0F);
  cluster.sum(values);
  return values;
}

}  // namespace

Shard shardOf(Batch batch, const Cluster* cluster) {
  const std::int64_t count = countSamples(batch);
  if (cluster == nullptr) return {std::move(batch)};
  const std::int64_t first = count * cluster->rank() / cluster->size();
  const std::int64_t last = count * (cluster->rank() + 1) / cluster->size();
  SampleBatches own(sampleRowsOf(batch), first, std::max(last, first + 1), count);
  own.startEpoch(0);
  return {own.batch(0), static_cast<float>(last - first) / static_cast<float>(count)};
}

std::int64_t followFirst(Cluster& cluster, const Model& model, std::int64_t seed) {
  if (!model.isBuilt()) throw ValueError("to train on a cluster, the model needs an input shape");
  const Instant instant(statePartsOf(model));
  Change change;
  for (const HeldVariable& held : variablesOf(model)) {
    const Tensor value = held.variable->value();
    if (value.dtype() != DType::Float32) continue;
    held.variable->assign({value.shape(), fromFirst(cluster, value.toVector())}, change);
  }
  change.commit();
  auto pieces = std::bit_cast<std::array<std::uint16_t, 4>>(seed);  // each of which a float holds exactly
  std::ranges::transform(fromFirst(cluster, {pieces.begin(), pieces.end()}), pieces.begin(),
                         [](float piece) { return static_cast<std::uint16_t>(piece); });
  return std::bit_cast<std::int64_t>(pieces);
}

Tensor Share::ofSum(const Tensor& x) const { return cluster_ != nullptr ? x * ops::greater(fraction_, 0) : x; }
Tensor Share::ofMean(const Tensor& x) const { return cluster_ != nullptr ? x * fraction_ : x; }

Tensor Share::combine(const Tensor& term) const {
  if (cluster_ == nullptr) return term;
  return sumAcross(term, [cluster = cluster_](std::span<float> values) { cluster->sum(values); });
}

}  // namespace lamina::detail
