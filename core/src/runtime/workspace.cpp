#include "core/workspace.hpp"

#include <algorithm>
#include <tuple>

namespace lamina::detail {

Workspaces::Lease::Lease(Workspaces& owner, Device& device, std::int64_t bytes) : owner_(&owner) {
  {
    // The smallest that is large enough, or else the largest.
    const auto misfit = [&](const Block& block) {
      return std::tuple(block.device != &device, block.buffer.bytes < bytes, std::abs(block.buffer.bytes - bytes));
    };
    const std::scoped_lock lock(owner.mutex_);
    const auto best = std::ranges::min_element(owner.idle_, {}, misfit);
    if (best != owner.idle_.end() && best->device == &device) block_.splice(block_.end(), owner.idle_, best);
  }
  if (!block_.empty() && buffer().bytes >= bytes) return;
  block_.clear();  // first, so that the two are never held together
  block_.push_back({&device, allocateOn(device, bytes, "the model's buffers")});
}

Workspaces::Lease::~Lease() {
  const std::scoped_lock lock(owner_->mutex_);
  owner_->idle_.splice(owner_->idle_.begin(), block_);
}

}  // namespace lamina::detail
