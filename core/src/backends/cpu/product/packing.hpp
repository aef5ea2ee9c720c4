// Weights are rearranged into panels: a few columns wide, with all their rows adjacent, in the order of use.
#pragma once

#include "backends/cpu/simd/routines.hpp"
#include "backends/cpu/thread_pool.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace lamina::detail::cpu {

/// How many rows are packed at a time: few enough to read as streams, and enough to write whole stretches of a panel.
inline constexpr std::int64_t bandRows = 16;

/// A matrix inside a weight tensor, whose rows come in segments of equal length.
struct WeightMatrix {
  std::vector<std::int64_t> segments{};  ///< The offset of each one's first element
  std::int64_t segmentLength = 0;
  std::int64_t rowStep = 0;
  std::int64_t columnStep = 1;
  std::int64_t columns = 0;
  std::int64_t firstChannel = 0;  ///< The output channel of column 0

  std::int64_t rows() const { return std::ssize(segments) * segmentLength; }
};

/// Several matrices of one tensor, packed one after another.
class PackedLayout {
 public:
  explicit PackedLayout(std::vector<WeightMatrix> matrices);
  /// Where the panel that starts with `column` of a matrix is, in floats.
  std::int64_t offset(std::size_t matrix, std::int64_t column) const {
    return offsets_[matrix] + column * matrices_[matrix].rows();
  }
  std::int64_t bytes() const { return offsets_.back() * std::int64_t{sizeof(float)}; }

  /// Packs `weights`, with each output channel multiplied by its `scale` if that is not null.
  void pack(const float* weights, const float* scale, float* packed, ThreadPool& pool) const;

  /// Packs just some columns of one matrix, from the start of a panel, to the start of `packed`.
  void packColumns(const float* weights, const float* scale, std::size_t matrix, std::int64_t first, std::int64_t count,
                   float* packed) const;

  /// Tells it from every other layout.
  std::vector<std::int64_t> key() const;

  /// Packs constant weights, or finds them packed for another plan.
  std::shared_ptr<const float> packShared(const Tensor& weights, const std::optional<Tensor>& scale) const;

 private:
  simd::Products routines_ = simd::products();
  std::vector<WeightMatrix> matrices_;
  std::vector<std::int64_t> offsets_;  // of each matrix, and then of the end
};

}  // namespace lamina::detail::cpu
