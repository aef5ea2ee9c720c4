#include "backends/cpu/kernels/strided_loop.hpp"

namespace lamina::detail::cpu {

StridedLoop::StridedLoop(const std::vector<View>& views, std::int64_t tileElements, std::int64_t tileColumns,
                         Order order)
    : viewCount_(views.size()) {
  for (std::size_t view = 0; view < viewCount_; ++view) starts_.at(view) = views[view].start;
  for (const auto& [size, strides] : jointAxes(views)) {
    axes_.push_back({size});
    std::ranges::copy(strides, axes_.back().step.begin());
  }
  axes_.resize(std::max<std::size_t>(axes_.size(), 2));

  if (order == Order::Any && axes_.size() > 2) {
    // The rows of a tile are best those along which a scattered operand is contiguous, or else at least many.
    const auto isContiguous = [&](const Axis& axis) { return axis.step[viewCount_ - 1] == 1; };
    const auto contiguous = std::find_if(axes_.begin() + 1, axes_.end(), isContiguous);
    const bool areFew = axes_[1].size < 8 && axes_[2].size > axes_[1].size;
    std::swap(axes_[1], contiguous != axes_.end() && contiguous->size >= 8 ? *contiguous : axes_[areFew ? 2 : 1]);
  }
  axes_[0].tileSize = std::clamp<std::int64_t>(axes_[0].size, 1, tileColumns);
  axes_[1].tileSize = std::clamp<std::int64_t>(axes_[1].size, 1, tileElements / axes_[0].tileSize);
  // So many rows fill whole vectors.
  if (constexpr std::int64_t round = 16; axes_[1].tileSize < axes_[1].size && axes_[1].tileSize > round) {
    axes_[1].tileSize -= axes_[1].tileSize % round;
  }
  for (const Axis& axis : axes_) tileCount_ *= divideRoundingUp(axis.size, axis.tileSize);
}

void StridedLoop::move(std::size_t axis, std::int64_t distance, Strides& position, PerView& start) const {
  position[axis] += distance;
  for (std::size_t view = 0; view < viewCount_; ++view) start[view] += distance * axes_[axis].step[view];
}

void StridedLoop::seek(std::int64_t tile, Strides& position, PerView& start) const {
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const std::int64_t tiles = divideRoundingUp(axes_[axis].size, axes_[axis].tileSize);
    move(axis, tile % tiles * axes_[axis].tileSize, position, start);
    tile /= tiles;
  }
}

/// Moves along an axis, up to its end at most, which is the start of the next row.
void StridedLoop::skip(std::size_t axis, std::int64_t distance, Strides& position, PerView& start) const {
  for (; position[axis] + distance == axes_[axis].size; ++axis, distance = 1)
    move(axis, -position[axis], position, start);
  move(axis, distance, position, start);
}

void StridedLoop::advance(Strides& position, PerView& start) const {
  std::size_t axis = 0;
  for (; position[axis] + axes_[axis].tileSize >= axes_[axis].size; ++axis) {
    if (position[axis] != 0) move(axis, -position[axis], position, start);
  }
  move(axis, axes_[axis].tileSize, position, start);
}

std::vector<View> elementwiseViews(const Signature& signature) {
  const Shape& shape = signature.result.shape;
  std::vector<View> views{View::whole(shape)};
  for (const TensorType& operand : signature.operands) views.push_back(View::whole(operand.shape).broadcastTo(shape));
  return views;
}

}  // namespace lamina::detail::cpu
