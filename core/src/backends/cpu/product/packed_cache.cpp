#include "backends/cpu/product/packed_cache.hpp"

#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <bit>
#include <map>
#include <mutex>
#include <tuple>

namespace lamina::detail::cpu {
namespace {

/// The weights' storage, the layout, and the bits of the scale. Each plan works its scale out afresh, so only its
/// values can identify it.
using Key = std::tuple<std::uint64_t, std::vector<std::int64_t>, std::vector<std::uint32_t>>;

struct Cache {
  std::mutex mutex;
  std::map<Key, std::weak_ptr<const float>> entries;
  std::size_t sweepAbove = 0;
};

}  // namespace

std::shared_ptr<const float> packShared(const Tensor& weights, const std::optional<Tensor>& scale,
                                        std::vector<std::int64_t> layout, std::int64_t bytes, const Pack& pack) {
  const std::span<const float> factors = scale ? scale->values() : std::span<const float>();
  std::vector<std::uint32_t> bits;
  for (const float factor : factors) bits.push_back(std::bit_cast<std::uint32_t>(factor));

  static Cache cache;
  const std::scoped_lock lock(cache.mutex);
  if (cache.entries.size() > cache.sweepAbove) {
    std::erase_if(cache.entries, [](const auto& entry) { return entry.second.expired(); });
    cache.sweepAbove = 2 * cache.entries.size();
  }
  auto& entry = cache.entries[{TensorAccess::storageId(weights), std::move(layout), std::move(bits)}];
  if (std::shared_ptr<const float> known = entry.lock()) return known;
  const auto packed = std::static_pointer_cast<float>(allocate(bytes, "packed weights"));
  pack(weights.values().data(), factors.data(), packed.get());
  entry = packed;
  return packed;
}

}  // namespace lamina::detail::cpu
