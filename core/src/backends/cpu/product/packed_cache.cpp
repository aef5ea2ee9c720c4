#include "backends/cpu/product/packed_cache.hpp"

#include "base/shared_memory.hpp"
#include "core/compact.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <bit>
#include <tuple>

namespace lamina::detail::cpu {
namespace {

/// The weights' storage, the layout, and the bits of the scale. Each plan works its scale out afresh, so only its
/// values can identify it.
using Key = std::tuple<std::uint64_t, std::vector<std::int64_t>, std::vector<std::uint32_t>>;

}  // namespace

std::shared_ptr<const float> packShared(const Tensor& weights, const std::optional<Tensor>& scale,
                                        std::vector<std::int64_t> layout, std::int64_t bytes, const Pack& pack) {
  const std::span<const float> factors = scale ? scale->values() : std::span<const float>();
  std::vector<std::uint32_t> bits;
  for (const float factor : factors) bits.push_back(std::bit_cast<std::uint32_t>(factor));

  static SharedMemory<Key> cache;
  const auto make = [&] {
    std::shared_ptr<void> packed = allocate(bytes, "packed weights");
    pack(expanded(weights).values().data(), factors.data(), static_cast<float*>(packed.get()));
    return packed;
  };
  return std::static_pointer_cast<const float>(
      cache.findOrMake({TensorAccess::storageId(weights), std::move(layout), std::move(bits)}, make));
}

}  // namespace lamina::detail::cpu
