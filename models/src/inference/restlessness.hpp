#pragma once

#include "layers/instant.hpp"

#include <cstdint>

namespace lamina::detail {

/// Decides which weights change too often to be compiled in as constants, as those do that another model trains between
/// this one's runs. As inputs they are packed in each run and fuse with nothing, but no change outdates a plan.
class Restlessness {
 public:
  /// Of plans that a change has outdated together.
  struct Lives {
    std::int64_t plans = 0;
    std::int64_t runs = 0;
    std::int64_t constants = 0;
    std::int64_t changedBytes = 0;
    StateParts changed{};
  };

  const StateParts& parts() const { return parts_; }
  void noteEnd(const Lives& lives);
  /// Gives true if they have now been still for so long that they are to be constants again.
  bool noteRun();

 private:
  StateParts parts_;
  int shortLives_ = 0;  // in a row
  std::uint64_t sumOfVersions_ = 0;
  std::int64_t calmRuns_ = 0;
};

}  // namespace lamina::detail
