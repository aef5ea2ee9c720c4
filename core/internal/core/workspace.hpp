#pragma once

#include "core/buffer.hpp"

#include <list>
#include <mutex>

namespace lamina::detail {

/// The memory in which a model's programs run, whatever their shapes: one block for each run that is under way at the
/// same time, which grows to the most that any has needed.
class Workspaces {
  struct Block {
    Device* device;
    Buffer buffer;
  };

 public:
  /// A block for one run, which goes back when this does.
  class Lease {
   public:
    Lease(Workspaces& owner, Device& device, std::int64_t bytes);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    const Buffer& buffer() const { return block_.front().buffer; }

   private:
    Workspaces* owner_;
    std::list<Block> block_;  // a list, so that giving it back allocates nothing
  };

 private:
  std::mutex mutex_;
  std::list<Block> idle_;
};

}  // namespace lamina::detail
