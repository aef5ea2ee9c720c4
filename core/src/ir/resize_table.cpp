#include "ir/resize_table.hpp"

#include "core/memory.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace lamina::detail {
namespace {

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

/// How far a filter reaches.
double radiusOf(Interpolation interpolation) {
  switch (interpolation) {
    case Interpolation::Bicubic:
    case Interpolation::MitchellCubic: return 2;
    case Interpolation::Lanczos3: return 3;
    case Interpolation::Lanczos5: return 5;
    case Interpolation::Gaussian: return 1.5;
    default: return 1;
  }
}

double filterWeight(Interpolation interpolation, double x) {
  if (x >= radiusOf(interpolation)) return 0;
  switch (interpolation) {
    case Interpolation::Bilinear: return 1 - x;
    case Interpolation::Bicubic: return x <= 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;
    case Interpolation::MitchellCubic:
      return x < 1 ? (7.0 / 6 * x - 2) * x * x + 8.0 / 9 : ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9;
    case Interpolation::Gaussian: return std::exp(-2 * x * x);
    default: return sinc(x) * sinc(x / radiusOf(interpolation));
  }
}

/// Positions are found in float32, as TensorFlow finds them, since a tie that rounded the other way would pick another
/// pixel.
class Sampler {
 public:
  Sampler(const op::Resize& op, std::int64_t inputSize)
      : op_(op),
        inputSize_(inputSize),
        scale_(static_cast<float>(inputSize) / static_cast<float>(op.size.value())),
        widening_(op.antialias || op.interpolation == Interpolation::Area ? std::max(scale_, 1.0F) : 1) {}

  std::int64_t taps() const {
    if (op_.interpolation == Interpolation::Nearest) return 1;
    return 2 * static_cast<std::int64_t>(std::ceil(radiusOf(op_.interpolation) * widening_));
  }

  void sample(std::int64_t position, std::span<std::int64_t> sources, std::span<float> weights) const {
    const float half = op_.halfPixelCenters ? 0.5F : 0;
    const float centre = (static_cast<float>(position) + half) * scale_;
    if (op_.interpolation == Interpolation::Nearest) {
      sources[0] = std::min(static_cast<std::int64_t>(centre), inputSize_ - 1);
      weights[0] = 1;
      return;
    }
    const float below = std::floor(centre - half);
    double fraction = centre - half - below;
    if (op_.interpolation == Interpolation::Bicubic && !op_.antialias) {
      fraction = std::rint(fraction * 1024) / 1024;  // TensorFlow's table
    }
    for (int tap = 0; tap < std::ssize(sources); ++tap) {
      const std::int64_t step = tap + 1 - std::ssize(sources) / 2;
      const std::int64_t source = static_cast<std::int64_t>(below) + step;
      sources[tap] = std::clamp<std::int64_t>(source, 0, inputSize_ - 1);
      weights[tap] = source == sources[tap] ? static_cast<float>(weightAt(static_cast<double>(step) - fraction)) : 0;
    }
    const float total = std::reduce(weights.begin(), weights.end());
    for (float& weight : weights) weight /= total;
  }

 private:
  double weightAt(double offset) const {
    if (op_.interpolation != Interpolation::Area) return filterWeight(op_.interpolation, std::abs(offset) / widening_);
    // How much of the input pixel the output pixel covers.
    return std::max(0.0, std::min(offset + 0.5, scale_ / 2.0) - std::max(offset - 0.5, -scale_ / 2.0));
  }

  op::Resize op_;
  std::int64_t inputSize_;
  float scale_;
  double widening_;
};

}  // namespace

ResizeTable::ResizeTable(const op::Resize& op, std::int64_t inputSize) : taps(Sampler(op, inputSize).taps()) {
  const Sampler sampler(op, inputSize);
  checkMemoryBudget(byteCount({{op.size, taps, 3}}), "resizing");
  sources.resize(op.size.value() * taps);
  weights.resize(sources.size());
  for (std::int64_t position = 0; position < op.size.value(); ++position) {
    sampler.sample(position, std::span(sources).subspan(position * taps, taps),
                   std::span(weights).subspan(position * taps, taps));
  }
}

}  // namespace lamina::detail
