#pragma once

#include "backends/cpu/kernel.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace lamina::detail::cpu {

/// Walks several views of one shape together, in two-dimensional tiles. Axes that are contiguous in every view are
/// merged first, so that rows are as long as they can be.
class StridedLoop {
 public:
  static constexpr std::size_t maxViews = native::Formula::maxOperands + 1;
  using PerView = std::array<std::int64_t, maxViews>;

  struct Tile {
    std::int64_t rows;
    std::int64_t columns;
    PerView start;
    const PerView& rowStep;
    const PerView& columnStep;

    std::int64_t at(std::size_t view, std::int64_t row, std::int64_t column) const {
      return start[view] + row * rowStep[view] + column * columnStep[view];
    }
  };

  /// Only in the order of the elements is each tile a stretch of a contiguous view.
  enum class Order : std::uint8_t { OfElements, Any };

  /// A tile has at most `tileElements`, in rows of at most `tileColumns`.
  StridedLoop(const std::vector<View>& views, std::int64_t tileElements, std::int64_t tileColumns,
              Order order = Order::OfElements);

  std::int64_t tileCount() const { return tileCount_; }
  std::int64_t tileElements() const { return axes_[0].tileSize * axes_[1].tileSize; }

  /// Visits the tiles [first, last) in order.
  template <class Visit>
  void forTiles(std::int64_t first, std::int64_t last, const Visit& visit) const {
    Tile tile{0, 0, starts_, axes_[1].step, axes_[0].step};
    Strides position{};
    if (first > 0) seek(first, position, tile.start);
    for (std::int64_t index = first; index < last; ++index) {
      if (index > first) advance(position, tile.start);
      tile.columns = std::min(axes_[0].tileSize, axes_[0].size - position[0]);
      tile.rows = std::min(axes_[1].tileSize, axes_[1].size - position[1]);
      visit(tile);
    }
  }

  /// Visits tiles that cover the elements [first, first + count), in their order.
  template <class Visit>
  void forElements(std::int64_t first, std::int64_t count, const Visit& visit) const {
    Tile tile{0, 0, starts_, axes_[1].step, axes_[0].step};
    Strides position{};
    for (std::size_t axis = 0; first > 0; first /= axes_[axis++].size)
      move(axis, first % axes_[axis].size, position, tile.start);
    for (;;) {
      tile.columns = std::min({axes_[0].tileSize, axes_[0].size - position[0], count});
      const bool hasWholeRows = tile.columns == axes_[0].size;
      tile.rows = hasWholeRows ? std::min(axes_[1].tileSize, axes_[1].size - position[1]) : 1;
      if (tile.rows * tile.columns > count) tile.rows = count / tile.columns;
      visit(tile);
      if ((count -= tile.rows * tile.columns) == 0) return;
      skip(hasWholeRows ? 1 : 0, hasWholeRows ? tile.rows : tile.columns, position, tile.start);
    }
  }

  template <class Visit>
  void forEachTile(ThreadPool& pool, const Visit& visit) const {
    pool.forRanges(tileCount_, tileElements() / 4 + 1,
                   [&](std::int64_t first, std::int64_t last) { forTiles(first, last, visit); });
  }

 private:
  struct Axis {
    std::int64_t size = 1;
    PerView step{};
    std::int64_t tileSize = 1;
  };

  void move(std::size_t axis, std::int64_t distance, Strides& position, PerView& start) const;
  void seek(std::int64_t tile, Strides& position, PerView& start) const;
  void skip(std::size_t axis, std::int64_t distance, Strides& position, PerView& start) const;
  void advance(Strides& position, PerView& start) const;

  std::size_t viewCount_;
  PerView starts_{};
  std::vector<Axis> axes_;  // innermost first, and at least two
  std::int64_t tileCount_ = 1;
};

/// The result of an elementwise op, and then each of its operands, broadcast.
std::vector<View> elementwiseViews(const Signature& signature);

}  // namespace lamina::detail::cpu
