#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>
#include <optional>

namespace lamina::detail {

/// Output number `index` of the SplitMix64 generator, which needs no state and is the same on every platform.
constexpr std::uint64_t randomBits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// Maps random bits evenly to [0, 1).
constexpr float unitInterval(std::uint64_t bits) { return static_cast<float>(bits >> 40U) * 0x1p-24F; }

/// The next seed from the process' generator, which `setRandomSeed` restarts.
std::uint64_t nextSeed();

/// What random numbers are a pure function of.
struct Draws {
  Tensor key;                          ///< Two int64 values: a seed, and the number of the run
  std::optional<std::int64_t> seed{};  ///< Replaces the key's
  int stream = 0;                      ///< Tells apart the draws of one run
};

/// Numbers in [0, 1). Each step of an `ops::scan` gets other ones.
Tensor randomUniform(const Draws& draws, const Shape& shape);

/// Standard normal numbers, from two draws.
Tensor randomNormal(const Draws& first, const Draws& second, const Shape& shape);

/// While it lasts, the random ops of this thread take their draws from it.
class DrawSource {
 public:
  DrawSource();
  DrawSource(const DrawSource&) = delete;
  DrawSource& operator=(const DrawSource&) = delete;
  virtual ~DrawSource();

  /// The latest of this thread's, or null.
  static DrawSource* innermost();

  virtual Draws next() = 0;

 private:
  DrawSource* outer_;
};

/// In the step of an `ops::scan`: gives all its steps the same numbers, as in a recurrent layer's dropout.
void shareDrawsAmongSteps();

}  // namespace lamina::detail
