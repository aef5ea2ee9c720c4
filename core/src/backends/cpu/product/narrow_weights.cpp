#include "backends/cpu/product/narrow_weights.hpp"

#include "backends/cpu/product/packed_cache.hpp"
#include "core/compact.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace lamina::detail::cpu {
namespace {

/// Inputs share a mean, which would add up a column's rounding errors. So a weight that is about halfway between two
/// levels, which are `step` apart, takes the one that keeps the `error` of their sum small.
float nudged(float weight, float error, float step) {
  constexpr float most = 0.12F;
  return weight - std::clamp(error * most, -most * step, most * step);
}

/// Turns one panel of floats into words.
class PanelNarrower {
 public:
  PanelNarrower(const Scheme& scheme, std::int64_t channels, std::int64_t width, bool areIntegers)
      : scheme_(scheme), channels_(channels), width_(width), areIntegers_(areIntegers) {}

  /// `scales` and `shifts` are for int8.
  void narrow(std::span<const float> panel, float* scales, float* shifts, float* words) const {
    std::vector<float> errors(width_);
    if (scheme_.depthsPerWord() == 2) {
      return pack(panel, words, [&](float weight, std::int64_t column) {
        if (!std::isfinite(weight)) return roundToBFloat16(weight) >> 16U;
        const std::uint32_t bits = roundToBFloat16(nudged(weight, errors[column], std::abs(weight) / 256));
        errors[column] += std::bit_cast<float>(bits) - weight;
        return bits >> 16U;
      });
    }
    const std::vector<float> steps = stepsOf(panel);
    std::vector<std::int64_t> totals(width_);
    pack(panel, words, [&](float weight, std::int64_t column) {
      // A step that is not finite makes the column's results NaN, whatever its levels are.
      const float exact = weight / steps[column];
      const float level = nudged(exact, errors[column], 1);
      const int rounded = std::abs(exact) <= 128 ? static_cast<int>(level + (level < 0 ? -0.5F : 0.5F)) : 0;
      errors[column] += static_cast<float>(rounded) - exact;
      totals[column] += rounded;
      return static_cast<std::uint32_t>(rounded) & 0xFFU;
    });
    const float zero = scheme_.input.zero - (scheme_.arithmetic == simd::Arithmetic::Int8Signed ? 128.0F : 0.0F);
    for (std::int64_t column = 0; column < width_; ++column) {
      scales[column] *= steps[column] / scheme_.input.levelsPerUnit;
      shifts[column] = -zero * static_cast<float>(totals[column]) * scales[column];
    }
  }

 private:
  /// What a level of each column stands for.
  std::vector<float> stepsOf(std::span<const float> panel) const {
    std::vector<float> steps(width_, areIntegers_ ? 1 : std::numeric_limits<float>::min());
    const bool isPaired = scheme_.arithmetic == simd::Arithmetic::Int8InPairs;
    for (std::int64_t row = 0; !areIntegers_ && row * width_ < std::ssize(panel); ++row) {
      const float* const weights = &panel[row * width_];
      const bool endsPair = isPaired && row % channels_ % 2 == 1;
      for (std::int64_t column = 0; column < width_; ++column) {
        const float step = (std::abs(weights[column]) + (endsPair ? std::abs(weights[column - width_]) : 0)) / 127;
        steps[column] = step > steps[column] || std::isnan(step) ? step : steps[column];
      }
    }
    return steps;
  }

  template <class Encode>
  void pack(std::span<const float> panel, float* words, const Encode& encode) const {
    const std::int64_t depths = scheme_.depthsPerWord();
    std::vector<std::uint32_t> row(width_);
    for (const float* pixel = panel.data(); pixel != panel.data() + panel.size(); pixel += channels_ * width_) {
      for (std::int64_t first = 0; first < channels_; first += depths) {
        std::ranges::fill(row, 0);
        for (std::int64_t depth = first; depth < std::min(first + depths, channels_); ++depth) {
          const auto shift = static_cast<unsigned>((depth - first) * 32 / depths);
          for (std::int64_t column = 0; column < width_; ++column) {
            row[column] |= encode(pixel[depth * width_ + column], column) << shift;
          }
        }
        words = std::ranges::transform(row, words, [](std::uint32_t bits) { return std::bit_cast<float>(bits); }).out;
      }
    }
  }

  Scheme scheme_;
  std::int64_t channels_;
  std::int64_t width_;
  bool areIntegers_;
};

}  // namespace

std::uint32_t roundToBFloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (std::isnan(value) ? bits | 0x400000U : bits + 0x7FFFU + (bits >> 16U & 1U)) & 0xFFFF0000U;
}

void halvePanel(std::span<const float> panel, std::int64_t width, float* words) {
  PanelNarrower({simd::Arithmetic::BFloat16}, 2, width, false).narrow(panel, nullptr, nullptr, words);
}

NarrowWeights::NarrowWeights(std::vector<WeightMatrix> matrices, std::int64_t channels, const Scheme& scheme,
                             const Tensor& weights, const std::optional<Tensor>& scale) {
  constexpr std::int64_t panelsAtOnce = 8;  // which read long stretches of each row
  const std::int64_t width = simd::products().panelWidth;
  std::int64_t size = 0;
  for (const WeightMatrix& matrix : matrices) {
    const Place& place =
        places_.emplace_back(Place{size, divideRoundingUp(matrix.columns, width) * width,
                                   matrix.rows() / channels * divideRoundingUp(channels, scheme.depthsPerWord())});
    size += place.columns * (2 + place.rows);
  }
  const PackedLayout plain(matrices);
  const PanelNarrower narrower(scheme, channels, width, compactElements(weights) != nullptr);
  const auto pack = [&](const float* values, const float* factors, float* packed) {
    for (std::size_t index = 0; index < matrices.size(); ++index) {
      const WeightMatrix& matrix = matrices[index];
      const auto [start, columns, rows] = places_[index];
      float* const scales = packed + start;
      std::fill_n(scales, 2 * columns, 1.0F);
      // A bfloat16 is rounded after it is scaled, and an integer's scale comes with its column's.
      const bool scalesFirst = scheme.depthsPerWord() == 2;
      if (factors != nullptr && !scalesFirst) std::copy_n(factors + matrix.firstChannel, matrix.columns, scales);
      const std::int64_t panelSize = matrix.rows() * width;
      std::vector<float> panels(std::min(panelsAtOnce * width, columns) * matrix.rows());
      for (std::int64_t column = 0; column < columns; column += width) {
        const std::int64_t panel = column / width % panelsAtOnce;
        if (panel == 0) {
          plain.packColumns(values, scalesFirst ? factors : nullptr, index, column,
                            std::min(panelsAtOnce * width, matrix.columns - column), panels.data());
        }
        narrower.narrow(std::span(panels).subspan(panel * panelSize, panelSize), scales + column,
                        scales + columns + column, scales + 2 * columns + column * rows);
      }
    }
  };
  std::vector<std::int64_t> layout = plain.key();
  layout.insert(layout.end(), {-1, static_cast<int>(scheme.arithmetic), channels, static_cast<int>(scheme.input.zero),
                               std::bit_cast<std::int32_t>(scheme.input.levelsPerUnit)});
  packed_ = packShared(weights, scale, std::move(layout), size * std::int64_t{sizeof(float)}, pack);
}

}  // namespace lamina::detail::cpu
