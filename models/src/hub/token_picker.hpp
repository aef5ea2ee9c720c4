#pragma once

#include <lamina/models/hub.hpp>

#include <random>
#include <span>

namespace lamina::detail {

/// Chooses tokens by their scores, without allocating.
class TokenPicker {
 public:
  /// Throws ValueError for options that are out of range.
  TokenPicker(const hub::GenerateOptions& options, std::int64_t vocabularySize);

  /// Throws ValueError if a score is NaN, or none is finite.
  std::int32_t pick(std::span<const float> scores, std::mt19937_64& random);

 private:
  hub::Sampler sampler_;
  float temperature_;
  float p_;
  std::int64_t most_;  // how many of the likeliest may be picked
  std::vector<std::int32_t> ids_;
};

}  // namespace lamina::detail
