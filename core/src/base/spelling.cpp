#include "core/spelling.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cctype>

namespace lamina::detail {
namespace {

bool alike(unsigned char left, unsigned char right) { return std::tolower(left) == std::tolower(right); }

/// How many letters must be added, dropped, changed or swapped with a neighbour, whatever their case.
std::size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<std::vector<std::size_t>> edits(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t row = 0; row <= from.size(); ++row) {
    for (std::size_t column = 0; column <= to.size(); ++column) {
      std::size_t& fewest = edits[row][column] = std::max(row, column);
      if (row == 0 || column == 0) continue;
      const std::size_t change = alike(from[row - 1], to[column - 1]) ? 0 : 1;
      fewest = std::min({edits[row - 1][column] + 1, edits[row][column - 1] + 1, edits[row - 1][column - 1] + change});
      if (row > 1 && column > 1 && alike(from[row - 1], to[column - 2]) && alike(from[row - 2], to[column - 1])) {
        fewest = std::min(fewest, edits[row - 2][column - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

}  // namespace

std::string didYouMean(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t longestWord = 100;
  constexpr std::size_t shortestStem = 4;
  if (word.size() > longestWord) return "";
  const std::size_t mostEdits = std::min<std::size_t>((word.size() + 1) / 3, 3);
  const std::string_view stem = word.substr(0, std::max(word.size(), shortestStem + 1) - 1);
  const std::string* best = nullptr;
  double nearest = static_cast<double>(mostEdits) + 1;
  for (const std::string& candidate : known) {
    double distance = nearest;
    if (candidate.size() <= word.size() + mostEdits) distance = static_cast<double>(editDistance(word, candidate));
    // Another ending, as in "Rescale" for "Rescaling", is less likely than one slip and more likely than two.
    if (stem.size() >= shortestStem && candidate.starts_with(stem)) distance = std::min(distance, 1.5);
    if (distance >= nearest) continue;
    nearest = distance;
    best = &candidate;
  }
  return best != nullptr ? fmt::format(". Did you mean {}?", quote(*best)) : "";
}

}  // namespace lamina::detail
