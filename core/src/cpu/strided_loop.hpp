#pragma once

#include "cpu/kernel.hpp"

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace lamina::detail::cpu {

/// The distance, in elements, between neighbours along each axis.
using Strides = std::array<std::int64_t, Shape::maxRank>;

Strides contiguousStrides(const Shape& shape);

/// The strides that read a contiguous `shape` as if it were broadcast to `rank` axes.
Strides broadcastStrides(const Shape& shape, int rank);

/// Walks up to four arrays of one shape together, in two-dimensional tiles. Axes that are contiguous in every array
/// are merged first, so that rows are as long as they can be.
class StridedLoop {
 public:
  static constexpr std::size_t maxArrays = 4;
  using PerArray = std::array<std::int64_t, maxArrays>;

  struct Tile {
    std::int64_t rows;
    std::int64_t columns;
    PerArray start;
    PerArray rowStep;
    PerArray columnStep;

    std::int64_t at(std::size_t array, std::int64_t row, std::int64_t column) const {
      return start[array] + row * rowStep[array] + column * columnStep[array];
    }
  };

  StridedLoop(const Shape& shape, const std::vector<Strides>& arrays);

  /// The loop of an elementwise op: array 0 is the result, and the broadcast operands follow.
  static StridedLoop elementwise(const Signature& signature);

  template <class Visit>
  void forEachTile(ThreadPool& pool, const Visit& visit) const {
    pool.forEach(tileCount_, tileCost_, [&](std::int64_t index) { visit(tile(index)); });
  }

 private:
  struct Axis {
    std::int64_t size = 1;
    PerArray step{};
    std::int64_t tileSize = 1;
  };

  Tile tile(std::int64_t index) const;

  std::vector<Axis> axes_;  // innermost first, and at least two
  std::int64_t tileCount_ = 1;
  std::int64_t tileCost_ = 1;
};

}  // namespace lamina::detail::cpu
