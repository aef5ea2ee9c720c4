#include "inspection/size_search.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lamina::detail {
namespace {

constexpr std::int64_t firstHorizon = 64;
constexpr std::int64_t limit = SizePattern::largestTried;

using Points = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// The one with this divisor that goes through the points, if any does.
std::optional<SizeFormula> fitFormula(const Points& points, std::int64_t divisor) {
  const auto [firstSize, firstResult] = points.front();
  const auto rise = static_cast<double>(points.back().second - firstResult);
  const auto run = static_cast<double>(points.back().first - firstSize);
  SizeFormula formula{.factor = std::llround(rise / run * static_cast<double>(divisor)), .divisor = divisor};
  for (; formula.factor != 0 && formula.shift < divisor; ++formula.shift) {
    formula.offset += firstResult - formula(firstSize);
    if (std::ranges::all_of(points, [&](const auto& point) { return formula(point.first) == point.second; })) {
      return formula;
    }
  }
  return std::nullopt;
}

}  // namespace

SizeSearch::SizeSearch(Attempt attempt) : attempt_(std::move(attempt)) {
  for (std::int64_t horizon = firstHorizon; horizon <= limit; horizon *= 2) {
    tryUpTo(horizon);
    const std::int64_t first = horizon / 2 + 1;
    const std::int64_t step = outputs_.lower_bound(first) != outputs_.end() ? periodOf(first, horizon) : 0;
    if (step != 0 && (horizon == limit || holdsFarOut(first, step))) {
      describe(first, step);
      return;
    }
  }
  describeBounded();
}

void SizeSearch::tryUpTo(std::int64_t size) {
  while (tried_ < size) {
    if (std::optional<Trial> trial = attempt_(++tried_)) outputs_.emplace(tried_, std::move(trial->outputs));
  }
}

/// The shortest that occurs at least twice, or 0.
std::int64_t SizeSearch::periodOf(std::int64_t first, std::int64_t last) const {
  for (std::int64_t step = 1; step <= std::max<std::int64_t>(1, (last - first + 1) / 2); ++step) {
    std::int64_t size = first;
    while (size + step <= last && runs(size) == runs(size + step)) ++size;
    if (size + step > last) return step;
  }
  return 0;
}

bool SizeSearch::holdsFarOut(std::int64_t first, std::int64_t step) {
  constexpr std::int64_t leastGrowth = 3;
  constexpr std::int64_t neighbours = 8;
  const std::int64_t last = outputs_.rbegin()->first;
  const std::int64_t leap = (limit - last) / step * step;
  const std::optional<Trial> far = attempt_(last + leap);
  if (!far) return false;

  const std::vector<Dim> low = attempt_(outputs_.lower_bound(first)->first).value().innerSizes;
  const std::vector<Dim> high = attempt_(last).value().innerSizes;
  for (std::size_t index = 0; index < std::min({low.size(), high.size(), far->innerSizes.size()}); ++index) {
    const bool grows = far->innerSizes[index] != high[index];
    if (grows && (high[index] - low[index]).valueOr(leastGrowth) < leastGrowth) return false;
  }
  for (std::int64_t size = last - neighbours; size < last; ++size) {
    if (size >= first && attempt_(size + leap).has_value() != runs(size)) return false;
  }
  farthest_.emplace(last + leap, far->outputs);
  return true;
}

/// From a period that holds from `first` on, and maybe from before.
void SizeSearch::describe(std::int64_t first, std::int64_t step) {
  while (first > 1 && runs(first - 1) == runs(first - 1 + step)) --first;
  pattern_.minimum = outputs_.lower_bound(first)->first;
  pattern_.step = step;
  for (const auto& entry : outputs_) {
    if (entry.first < first) pattern_.others.push_back(entry.first);
    if (entry.first >= first && entry.first < first + step) pattern_.remainders.push_back(entry.first % step);
  }
  std::ranges::sort(pattern_.remainders);
}

void SizeSearch::describeBounded() {
  if (outputs_.empty()) return;
  const std::int64_t smallest = outputs_.begin()->first;
  const std::int64_t largest = outputs_.rbegin()->first;
  for (const std::int64_t first : {smallest, std::max(smallest, largest / 2)}) {
    if (const std::int64_t step = periodOf(first, largest); step != 0) {
      describe(first, step);
      pattern_.maximum = largest;
      return;
    }
  }
  pattern_.minimum = smallest;
  for (const auto& entry : outputs_) pattern_.others.push_back(entry.first);
}

std::vector<std::int64_t> SizeSearch::validSizes() const {
  const auto sizes = std::views::keys(outputs_);
  return {std::reverse_iterator(sizes.end()), std::reverse_iterator(sizes.begin())};
}

std::optional<SizeFormula> SizeSearch::formulaFor(std::size_t output, int axis) const {
  Points points;
  const auto add = [&](std::int64_t size, const Shape& shape) {
    points.emplace_back(size, axis < shape.rank() ? shape[axis].valueOr(0) : 0);
  };
  for (const auto& [size, shapes] : outputs_) {
    if (size >= pattern_.minimum) add(size, shapes[output]);
  }
  const std::int64_t largestDivisor = points.back().first / 2;
  if (farthest_) add(farthest_->first, farthest_->second[output]);
  for (std::int64_t divisor = 1; divisor <= largestDivisor; ++divisor) {
    if (const std::optional<SizeFormula> formula = fitFormula(points, divisor)) return formula;
  }
  return std::nullopt;
}

std::vector<std::pair<std::size_t, OutputSize>> SizeSearch::outputSizes() const {
  std::vector<std::pair<std::size_t, OutputSize>> found;
  if (outputs_.empty()) return found;
  const Shapes& least = outputs_.at(pattern_.minimum);
  const Shapes& most = outputs_.rbegin()->second;
  for (std::size_t output = 0; output < most.size(); ++output) {
    for (int axis = 0; axis < std::min(least[output].rank(), most[output].rank()); ++axis) {
      if (least[output][axis].isCompatibleWith(most[output][axis])) continue;
      found.emplace_back(output, OutputSize{.axis = axis, .formula = formulaFor(output, axis)});
    }
  }
  return found;
}

}  // namespace lamina::detail
