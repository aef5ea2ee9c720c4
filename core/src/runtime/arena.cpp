#include "runtime/arena.hpp"

#include "core/memory.hpp"

namespace lamina::detail {

std::int64_t ArenaLayout::reserve(std::int64_t bytes) {
  if (bytes == 0) return 0;
  const std::int64_t needed = alignedSize(bytes);
  if (const auto tightest = gapsBySize_.lower_bound({needed, 0}); tightest != gapsBySize_.end()) {
    const auto [available, offset] = *tightest;
    removeGap(gaps_.find(offset));
    if (available > needed) addGap(offset + needed, available - needed);
    return offset;
  }
  std::int64_t offset = size_;
  if (!gaps_.empty()) {
    if (const auto last = std::prev(gaps_.end()); last->first + last->second == size_) {
      offset = last->first;
      removeGap(last);
    }
  }
  size_ = (Dim(offset) + needed).value();
  return offset;
}

void ArenaLayout::release(std::int64_t offset, std::int64_t bytes) {
  if (bytes == 0) return;
  std::int64_t end = offset + alignedSize(bytes);
  if (const auto next = gaps_.find(end); next != gaps_.end()) {
    end += next->second;
    removeGap(next);
  }
  if (const auto later = gaps_.lower_bound(offset); later != gaps_.begin()) {
    if (const auto previous = std::prev(later); previous->first + previous->second == offset) {
      offset = previous->first;
      removeGap(previous);
    }
  }
  addGap(offset, end - offset);
}

void ArenaLayout::addGap(std::int64_t offset, std::int64_t bytes) {
  gaps_.emplace(offset, bytes);
  gapsBySize_.emplace(bytes, offset);
}

void ArenaLayout::removeGap(Gaps::iterator gap) {
  gapsBySize_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace lamina::detail
