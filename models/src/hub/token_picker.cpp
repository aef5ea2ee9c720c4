#include "hub/token_picker.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lamina::detail {

TokenPicker::TokenPicker(const hub::GenerateOptions& options, std::int64_t vocabularySize)
    : sampler_(options.sampler),
      temperature_(options.temperature),
      p_(options.p),
      most_(vocabularySize),
      ids_(vocabularySize) {
  constexpr int usualK = 5;
  if (!(temperature_ > 0)) fail<ValueError>("the temperature must be above 0, but got {}", temperature_);
  if (!(p_ >= 0 && p_ <= 1)) fail<ValueError>("p must be from 0 to 1, but got {}", p_);
  if (options.k.value_or(1) < 1) fail<ValueError>("k must be at least 1, but got {}", options.k.value_or(1));
  if (options.k || sampler_ == hub::Sampler::TopK) most_ = std::min<std::int64_t>(most_, options.k.value_or(usualK));
}

std::int32_t TokenPicker::pick(std::span<const float> scores, std::mt19937_64& random) {
  const auto best = std::ranges::max_element(scores);
  if (!std::isfinite(*best) || std::ranges::any_of(scores, [](float score) { return std::isnan(score); })) {
    throw ValueError("the model's scores for the next token are not finite");
  }
  if (sampler_ == hub::Sampler::Greedy) return static_cast<std::int32_t>(best - scores.begin());

  const auto weightOf = [&](float score) -> double { return std::exp((score - *best) / temperature_); };
  const double enough = sampler_ == hub::Sampler::TopK
                            ? std::numeric_limits<double>::infinity()
                            : p_ * std::transform_reduce(scores.begin(), scores.end(), 0.0, std::plus(), weightOf);
  // A heap gives the few likeliest without sorting the rest. They gather at its end.
  const auto isLessLikely = [&](std::int32_t left, std::int32_t right) {
    return std::pair(scores[left], right) < std::pair(scores[right], left);
  };
  std::iota(ids_.begin(), ids_.end(), 0);
  std::ranges::make_heap(ids_, isLessLikely);
  auto kept = ids_.end();
  double total = 0;
  for (; ids_.end() - kept < most_ && total <= enough; total += weightOf(scores[*--kept])) {
    std::pop_heap(ids_.begin(), kept, isLessLikely);
  }
  double draw = static_cast<double>(random() >> 11U) * 0x1p-53 * total;  // the same with any standard library
  auto chosen = ids_.end() - 1;
  for (; chosen != kept; --chosen) {
    draw -= weightOf(scores[*chosen]);
    if (draw < 0) break;
  }
  return *chosen;
}

}  // namespace lamina::detail
