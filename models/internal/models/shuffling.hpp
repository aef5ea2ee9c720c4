#pragma once

#include "core/random.hpp"

#include <span>
#include <utility>

namespace lamina::detail {

/// Not std::shuffle, whose order differs between standard libraries.
inline void shuffleForEpoch(std::span<std::int64_t> samples, std::int64_t seed, int epoch) {
  const std::uint64_t stream = randomBits(~static_cast<std::uint64_t>(seed), epoch);
  for (std::size_t place = 1; place < samples.size(); ++place) {
    std::swap(samples[place], samples[randomBits(stream, place) % (place + 1)]);
  }
}

}  // namespace lamina::detail
