#include "core/random.hpp"

#include <lamina/core/settings.hpp>

#include <atomic>
#include <random>

namespace lamina {
namespace {

std::atomic<std::uint64_t>& generatorState() {
  static std::atomic<std::uint64_t> state = detail::randomBits(std::random_device()(), 0);
  return state;
}

}  // namespace

void setRandomSeed(std::uint64_t seed) { generatorState() = detail::randomBits(seed, 0); }

std::uint64_t detail::nextSeed() { return randomBits(0, generatorState()++); }

}  // namespace lamina
