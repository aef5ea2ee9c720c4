#include "inference/restlessness.hpp"

#include <algorithm>
#include <utility>

namespace lamina::detail {
namespace {

constexpr int shortLivesToBear = 3;
constexpr std::int64_t fewestRunsToPay = 4;
constexpr std::int64_t mostRunsToPay = 64;
/// Compiling the ops around one weight takes about as long as packing so many bytes.
constexpr std::int64_t bytesPerCompiledWeight = 400'000;

}  // namespace

void Restlessness::noteEnd(const Lives& lives) {
  if (lives.changed.empty()) return;
  const std::int64_t runsToPay =
      std::min(mostRunsToPay, fewestRunsToPay + lives.constants * bytesPerCompiledWeight /
                                                    std::max<std::int64_t>(lives.changedBytes, 1));
  shortLives_ = lives.runs < runsToPay * lives.plans ? std::min(shortLives_ + 1, shortLivesToBear) : 0;
  if (shortLives_ == shortLivesToBear) parts_.insert(lives.changed.begin(), lives.changed.end());
}

bool Restlessness::noteRun() {
  if (parts_.empty()) return false;
  std::uint64_t sum = 0;
  for (const auto& part : parts_) sum += part->latestVersion();
  calmRuns_ = std::exchange(sumOfVersions_, sum) == sum ? calmRuns_ + 1 : 0;
  if (calmRuns_ < mostRunsToPay) return false;
  *this = {};
  return true;
}

}  // namespace lamina::detail
