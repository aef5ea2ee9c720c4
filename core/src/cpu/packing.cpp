#include "cpu/packing.hpp"

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "cpu/kernel.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

namespace lamina::detail::cpu {
namespace {

/// Packed weights by everything that decides their contents. They live as long as some plan uses them.
class PackedCache {
 public:
  using Key = std::vector<std::int64_t>;

  template <class Pack>
  std::shared_ptr<const float> findOrPack(const Key& key, const Pack& pack) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() > sweepAbove_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      sweepAbove_ = 2 * entries_.size();
    }
    std::weak_ptr<const float>& entry = entries_[key];
    std::shared_ptr<const float> packed = entry.lock();
    if (!packed) entry = packed = pack();
    return packed;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const float>> entries_;
  std::size_t sweepAbove_ = 0;
};

void packRow(const WeightMatrix& matrix, const float* source, const float* scale, int width, float* target) {
  const std::int64_t panelSize = matrix.rows() * width;
  const std::int64_t step = matrix.columnStep;
  for (std::int64_t first = 0; first < matrix.columns; first += width, target += panelSize) {
    const std::int64_t count = std::min<std::int64_t>(width, matrix.columns - first);
    for (std::int64_t column = 0; column < count; ++column) target[column] = source[(first + column) * step];
    if (scale != nullptr) {
      for (std::int64_t column = 0; column < count; ++column) target[column] *= scale[first + column];
    }
    std::fill(target + count, target + width, 0.0F);
  }
}

}  // namespace

PackedLayout::PackedLayout(std::vector<WeightMatrix> matrices, int panelWidth)
    : matrices_(std::move(matrices)), panelWidth_(panelWidth), offsets_{0} {
  for (const WeightMatrix& matrix : matrices_) {
    offsets_.push_back(offsets_.back() + divideRoundingUp(matrix.columns, panelWidth) * panelWidth * matrix.rows());
  }
}

void PackedLayout::pack(const float* weights, const float* scale, float* packed, ThreadPool& pool) const {
  for (std::size_t index = 0; index < matrices_.size(); ++index) {
    const WeightMatrix& matrix = matrices_[index];
    const float* factors = scale != nullptr ? scale + matrix.firstChannel : nullptr;
    pool.forEach(matrix.rows(), matrix.columns / 4, [&](std::int64_t row) {
      const std::int64_t start =
          matrix.segments[row / matrix.segmentLength] + row % matrix.segmentLength * matrix.rowStep;
      packRow(matrix, weights + start, factors, panelWidth_, packed + offsets_[index] + row * panelWidth_);
    });
  }
}

std::shared_ptr<const float> PackedLayout::packShared(const Tensor& weights, const std::optional<Tensor>& scale) const {
  PackedCache::Key key{static_cast<std::int64_t>(TensorAccess::storageId(weights)), panelWidth_, std::ssize(matrices_)};
  for (const WeightMatrix& matrix : matrices_) {
    key.insert(key.end(), {std::ssize(matrix.segments), matrix.segmentLength, matrix.rowStep, matrix.columnStep,
                           matrix.columns, matrix.firstChannel});
    key.insert(key.end(), matrix.segments.begin(), matrix.segments.end());
  }
  // Each plan works its scale out afresh, so only its values can identify it.
  const std::span<const float> factors = scale ? scale->values() : std::span<const float>();
  for (const float factor : factors) key.push_back(std::bit_cast<std::int32_t>(factor));

  static PackedCache cache;
  return cache.findOrPack(key, [&] {
    const auto packed = std::static_pointer_cast<float>(allocate(bytes(), "packed weights"));
    ThreadPool thisThread(1);
    pack(weights.values().data(), factors.data(), packed.get(), thisThread);
    return std::shared_ptr<const float>(packed);
  });
}

}  // namespace lamina::detail::cpu
