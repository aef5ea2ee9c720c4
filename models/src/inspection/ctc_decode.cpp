#include <lamina/core/ops.hpp>
#include <lamina/models/outputs.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace lamina {

using namespace detail;

namespace {

using StepChances = std::vector<std::span<const float>>;  // the logarithms, for each step and class

constexpr double impossible = -std::numeric_limits<double>::infinity();

double eitherOf(double left, double right) {
  const auto [low, high] = std::minmax(left, right);
  return low == impossible ? high : high + std::log1p(std::exp(low - high));
}

DecodedLabels bestPath(const StepChances& steps, int blank) {
  DecodedLabels decoded;
  std::int32_t previous = blank;
  for (const std::span<const float> chances : steps) {
    const auto best = static_cast<std::int32_t>(std::ranges::max_element(chances) - chances.begin());
    if (best != blank && best != previous) decoded.labels.push_back(best);
    decoded.logProbability += chances[best];
    previous = best;
  }
  return decoded;
}

/// The paths that spell some labels, by what they end in. Only after a blank can the last label come again.
struct Endings {
  double inBlank = impossible;
  double inLabel = impossible;

  double total() const { return eitherOf(inBlank, inLabel); }
};

using Beam = std::vector<std::pair<std::vector<std::int32_t>, Endings>>;

Beam extended(const Beam& beam, std::span<const float> chances, int blank) {
  std::map<std::vector<std::int32_t>, Endings> next;
  for (const auto& [labels, endings] : beam) {
    Endings& same = next[labels];
    same.inBlank = endings.total() + chances[blank];
    if (!labels.empty()) same.inLabel = eitherOf(same.inLabel, endings.inLabel + chances[labels.back()]);
    std::vector<std::int32_t> longer = labels;
    longer.push_back(0);
    for (std::int32_t& label = longer.back(); label < std::ssize(chances); ++label) {
      if (label == blank) continue;
      const bool repeats = !labels.empty() && labels.back() == label;
      double& grown = next[longer].inLabel;
      grown = eitherOf(grown, (repeats ? endings.inBlank : endings.total()) + chances[label]);
    }
  }
  return {next.begin(), next.end()};
}

DecodedLabels bestLabels(const StepChances& steps, int blank, std::size_t width) {
  Beam beam{{{}, {.inBlank = 0}}};
  for (const std::span<const float> chances : steps) {
    beam = extended(beam, chances, blank);
    std::ranges::stable_sort(beam, std::greater(), [](const auto& entry) { return entry.second.total(); });
    beam.resize(std::min(beam.size(), width));
  }
  return {beam[0].first, beam[0].second.total()};
}

}  // namespace

std::vector<DecodedLabels> ctcDecode(const Tensor& logits, const CtcDecodeOptions& options) {
  if (logits.rank() != 3) fail<ShapeError>("decoding needs (samples, steps, classes), but got {}", logits.shape());
  const std::int64_t samples = logits.shape()[0].value();
  const std::int64_t steps = logits.shape()[1].value();
  const std::int64_t classes = logits.shape()[2].value();
  const std::vector<std::int64_t> lengths = options.lengths.empty() ? std::vector(samples, steps) : options.lengths;
  if (std::ssize(lengths) != samples ||
      std::ranges::any_of(lengths, [&](std::int64_t length) { return length < 0 || length > steps; })) {
    fail<ValueError>("each of the {} samples needs a length from 0 to {}", samples, steps);
  }
  if (options.blank < 0 || options.blank >= classes || options.beamWidth < 0) {
    fail<ValueError>("the blank must be one of the {} classes, and beamWidth cannot be negative", classes);
  }
  const Tensor chances = ops::logSoftmax(logits);
  if (std::ranges::any_of(chances.values(), [](float value) { return std::isnan(value); })) {
    throw ValueError("the logits are not all numbers");
  }
  std::vector<DecodedLabels> decoded;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    StepChances rows;
    for (std::int64_t step = 0; step < lengths[sample]; ++step) {
      rows.push_back(chances.values().subspan((sample * steps + step) * classes, classes));
    }
    decoded.push_back(options.beamWidth == 0 ? bestPath(rows, options.blank)
                                             : bestLabels(rows, options.blank, options.beamWidth));
  }
  return decoded;
}

}  // namespace lamina
