#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace lamina::detail {

/// Blocks of memory that are made once, and found again for as long as anyone holds them.
template <class Key>
class SharedMemory {
 public:
  using Block = std::shared_ptr<const void>;

  /// While `make` runs, only those who ask for the same key wait.
  Block findOrMake(Key key, const std::function<Block()>& make) {
    const std::shared_ptr<Entry> entry = entryFor(std::move(key));
    const std::scoped_lock lock(entry->making);
    Block block = entry->block.lock();
    if (!block) entry->block = block = make();
    return block;
  }

 private:
  struct Entry {
    std::mutex making;
    std::weak_ptr<const void> block;
  };

  std::shared_ptr<Entry> entryFor(Key key) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() > sweepAbove_) {
      std::erase_if(entries_, [](const auto& item) {
        if (item.second.use_count() > 1) return false;
        const std::scoped_lock settled(item.second->making);
        return item.second->block.expired();
      });
      sweepAbove_ = 2 * entries_.size();
    }
    std::shared_ptr<Entry>& entry = entries_[std::move(key)];
    if (!entry) entry = std::make_shared<Entry>();
    return entry;
  }

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Entry>> entries_;
  std::size_t sweepAbove_ = 0;
};

}  // namespace lamina::detail
