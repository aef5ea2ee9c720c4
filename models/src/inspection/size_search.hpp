// Finding the pattern in the sizes of one axis, by trying them.
#pragma once

#include <lamina/models/sizes.hpp>

#include <functional>
#include <map>

namespace lamina::detail {

/// What a model gives for some sizes at which it runs.
struct Trial {
  Shapes outputs;
  std::vector<Dim> innerSizes;  ///< Of every layer's outputs
};

/// Shapes come from sums, products and divisions by strides, so past the first few sizes all is periodic. The search
/// goes on until every layer has been through its period more than twice.
class SizeSearch {
 public:
  using Attempt = std::function<std::optional<Trial>(std::int64_t size)>;

  explicit SizeSearch(Attempt attempt);

  const SizePattern& pattern() const { return pattern_; }
  /// Those that were found to run, from the largest down.
  std::vector<std::int64_t> validSizes() const;
  /// Each axis of an output that changes with the size, with the output's position.
  std::vector<std::pair<std::size_t, OutputSize>> outputSizes() const;

 private:
  bool runs(std::int64_t size) const { return outputs_.contains(size); }
  void tryUpTo(std::int64_t size);
  std::int64_t periodOf(std::int64_t first, std::int64_t last) const;
  bool holdsFarOut(std::int64_t first, std::int64_t step);
  void describe(std::int64_t first, std::int64_t step);
  void describeBounded();
  std::optional<SizeFormula> formulaFor(std::size_t output, int axis) const;

  Attempt attempt_;
  std::int64_t tried_ = 0;
  std::map<std::int64_t, Shapes> outputs_;  // by the sizes that run
  std::optional<std::pair<std::int64_t, Shapes>> farthest_;
  SizePattern pattern_;
};

}  // namespace lamina::detail
