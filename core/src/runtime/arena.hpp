#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace lamina::detail {

/// Decides where buffers go in one block of memory, and reuses the space of those that are done with.
class ArenaLayout {
 public:
  /// The offset of an aligned buffer that overlaps no other until it is released.
  std::int64_t reserve(std::int64_t bytes);
  void release(std::int64_t offset, std::int64_t bytes);
  /// The size of the block.
  std::int64_t size() const { return size_; }

 private:
  using Gaps = std::map<std::int64_t, std::int64_t>;

  void addGap(std::int64_t offset, std::int64_t bytes);
  void removeGap(Gaps::iterator gap);

  Gaps gaps_;                                                   // offset to size
  std::set<std::pair<std::int64_t, std::int64_t>> gapsBySize_;  // size and offset
  std::int64_t size_ = 0;
};

}  // namespace lamina::detail
