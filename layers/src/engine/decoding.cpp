#include "layers/decoding.hpp"

#include <lamina/core/ops.hpp>

#include "core/attention.hpp"
#include "core/tensor_access.hpp"

namespace lamina::detail {

Decoding::Decoding(CarriedStates& states, Tensor positions, std::int64_t capacity)
    : states_(&states), positions_(std::move(positions)), capacity_(capacity) {}

Tensor Decoding::attend(const Tensor& queries, const Tensor& keys, const Tensor& values) const {
  // Each head of keys becomes a sample, so that its steps are adjacent in memory.
  const Dim batch = keys.shape()[0];
  const Dim steps = keys.shape()[1];
  const Dim heads = keys.shape()[2];
  const Dim features = keys.shape()[3];
  const Dim samples = batch * heads;
  const auto byHead = [&](const Tensor& x) {
    return ops::reshape(ops::moveAxis(ops::reshape(x, {batch, steps, heads, -1}), 2, 1),
                        {samples, steps, -1, features});
  };
  const Tensor own =
      ops::reshape(ops::broadcastTo(ops::expandDims(positions_, 1), {batch, heads, steps}), {samples, steps});
  const Tensor rows = ops::reshape(ops::expandDims(ops::arange(samples) * capacity_, -1) + own, {-1, 1});

  Tensors& caches = states_->of(nullptr, Tensors(2, TensorAccess::abstract({{samples * capacity_, features}})));
  const auto extended = [&](Tensor& cache, const Tensor& added) {
    cache = ops::scatterUpdate(cache, rows, ops::reshape(byHead(added), {-1, features}));
    return ops::reshape(cache, {samples, capacity_, 1, features});
  };
  const Tensor allKeys = extended(caches[0], keys);
  const Tensor allValues = extended(caches[1], values);
  Attending attending;
  attending.masks = {ops::lessEqual(ops::arange(capacity_), ops::reshape(own, {samples, 1, steps, 1}))};
  const Tensor attended = detail::attend(byHead(queries), allKeys, allValues, attending);
  return ops::reshape(ops::moveAxis(ops::reshape(attended, {batch, heads, steps, -1}), 1, 2), queries.shape());
}

}  // namespace lamina::detail
