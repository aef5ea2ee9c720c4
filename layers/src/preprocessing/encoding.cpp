#include "preprocessing/encoding.hpp"

#include "engine/fields.hpp"

namespace lamina::detail {

void describeOutputMode(Fields& fields, OutputMode& mode) {
  fields.choice("output_mode", mode, {"int", "one_hot", "multi_hot", "count", "tf_idf"});
}

void describeSalt(Fields& fields, std::vector<std::int64_t>& salt) {
  ConfigValue stored = salt.empty() ? ConfigValue() : salt.size() == 1 ? ConfigValue(salt[0]) : ConfigValue(salt);
  fields.extension("salt", stored, {});
  if (!stored.isNull())
    salt = stored.isList() ? stored.as<std::vector<std::int64_t>>() : std::vector{stored.as<std::int64_t>()};
}

Salt saltOf(const std::vector<std::int64_t>& numbers) {
  if (numbers.empty()) return std::nullopt;
  if (numbers.size() > 2) fail<ValueError>("salt takes one number or two, but got {}", numbers.size());
  return std::array{static_cast<std::uint64_t>(numbers.front()), static_cast<std::uint64_t>(numbers.back())};
}

Tensor encodeIds(const Tensor& ids, OutputMode mode, Dim depth, const Operand& weights) {
  if (mode == OutputMode::Int) return ids;
  if (mode == OutputMode::OneHot) {
    return ops::bincount(ids.rank() > 1 && ids.shape().back() == 1 ? ids : ops::expandDims(ids, -1), depth);
  }
  // Whatever the rank, Keras counts along the axis after the batch.
  const int axis = ids.rank() > 1 ? 1 : 0;
  const Tensor counts = ops::bincount(ops::moveAxis(ids, axis, -1), depth,
                                      ops::moveAxis(ops::broadcastTo(weights.tensor(), ids.shape()), axis, -1));
  return mode == OutputMode::MultiHot ? ops::minimum(counts, 1) : counts;
}

}  // namespace lamina::detail
