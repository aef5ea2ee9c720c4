#include "initializers/fill.hpp"

#include <lamina/core/ops/layout.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "engine/signal.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace lamina::detail {
namespace {

/// The standard library's distributions differ between implementations, and a seed should not.
class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : seed_(seed) {}

  double uniform() { return unitInterval(randomBits(seed_, drawn_++)); }

  /// By the Box-Muller transform.
  double normal(bool truncated) {
    while (true) {
      const double radius = std::sqrt(-2 * std::log(1 - uniform()));
      const double value = radius * std::cos(2 * std::numbers::pi * uniform());
      if (!truncated || std::abs(value) <= 2) return value;
    }
  }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

void drawUniform(const Fill& fill, double low, double high) {
  Sampler sampler(fill.seed);
  for (float& value : fill.values) value = static_cast<float>(low + (high - low) * sampler.uniform());
}

void drawNormal(const Fill& fill, double mean, double deviation, bool truncated) {
  Sampler sampler(fill.seed);
  for (float& value : fill.values) value = static_cast<float>(mean + deviation * sampler.normal(truncated));
}

/// How many inputs each of a weight's outputs has, and how many outputs each input.
std::pair<double, double> fans(const Fill& fill) {
  const Shape& shape = fill.shape;
  const auto product = [&](const std::vector<int>& axes) {
    return std::accumulate(axes.begin(), axes.end(), 1.0,
                           [&](double total, int axis) { return total * static_cast<double>(shape[axis].value()); });
  };
  const auto inputAxes = fill.config->get<std::vector<int>>("input_axes", {});
  const auto outputAxes = fill.config->get<std::vector<int>>("output_axes", {});
  if (!inputAxes.empty() && !outputAxes.empty()) return {product(inputAxes), product(outputAxes)};
  const auto count = static_cast<double>(fill.values.size());
  if (shape.rank() < 2 || fill.values.empty()) return {count, count};
  return {count / product({-1}), count / product({-2})};
}

}  // namespace

void fillConstant(const Fill& fill) {
  const Tensor values =
      ops::broadcastTo(tensorFromConfig(fill.config->get<ConfigValue>("value", 0), DType::Float32), fill.shape);
  std::ranges::copy(values.values(), fill.values.begin());
}

void fillIdentity(const Fill& fill) {
  if (fill.shape.rank() != 2) fail<ShapeError>("the identity initializer needs a matrix, but got {}", fill.shape);
  const std::int64_t columns = fill.shape[1].value();
  const float gain = fill.config->get("gain", 1.0F);
  for (std::int64_t row = 0; row < std::min(fill.shape[0].value(), columns); ++row) {
    fill.values[row * columns + row] = gain;
  }
}

void fillNormal(const Fill& fill, bool truncated) {
  drawNormal(fill, fill.config->get("mean", 0.0), fill.config->get("stddev", 0.05), truncated);
}

void fillUniform(const Fill& fill) {
  drawUniform(fill, fill.config->get("minval", -0.05), fill.config->get("maxval", 0.05));
}

void fillScaled(const Fill& fill, double scale, std::string_view mode, std::string_view distribution) {
  if (!(scale > 0)) fail<ValueError>("scale must be positive, but got {}", scale);
  if (mode != "fan_in" && mode != "fan_out" && mode != "fan_avg") {
    fail<ValueError>("mode must be fan_in, fan_out or fan_avg, but got {}", quote(mode));
  }
  const auto [in, out] = fans(fill);
  const double fan = mode == "fan_in" ? in : mode == "fan_out" ? out : (in + out) / 2;
  const double deviation = std::sqrt(scale / std::max(fan, 1.0));
  if (distribution == "uniform") {
    drawUniform(fill, -std::numbers::sqrt3 * deviation, std::numbers::sqrt3 * deviation);
  } else if (distribution == "untruncated_normal") {
    drawNormal(fill, 0, deviation, false);
  } else if (distribution == "truncated_normal" || distribution == "normal") {
    constexpr double truncatedDeviation = 0.8796256610342398;  // of a standard normal that is cut at two
    drawNormal(fill, 0, deviation / truncatedDeviation, true);
  } else {
    fail<ValueError>("distribution must be truncated_normal, untruncated_normal or uniform, but got {}",
                     quote(distribution));
  }
}

void fillOrthogonal(const Fill& fill) {
  if (fill.shape.rank() < 2) {
    fail<ShapeError>("the orthogonal initializer needs rank 2 or more, but got {}", fill.shape);
  }
  const std::int64_t rows = fill.shape.slice(0, -1).elementCount();
  const std::int64_t columns = fill.shape.back().value();
  const double gain = fill.config->get("gain", 1.0);
  Sampler sampler(fill.seed);

  // Gram-Schmidt on normal vectors gives every orthonormal set the same chance.
  std::vector<std::vector<double>> basis;
  for (std::int64_t index = 0; index < std::min(rows, columns); ++index) {
    std::vector<double> vector(std::max(rows, columns));
    std::ranges::generate(vector, [&] { return sampler.normal(false); });
    const auto dot = [&](const std::vector<double>& other) {
      return std::transform_reduce(vector.begin(), vector.end(), other.begin(), 0.0);
    };
    for (const std::vector<double>& earlier : basis) {
      const double overlap = dot(earlier);
      std::ranges::transform(vector, earlier, vector.begin(), [=](double a, double b) { return a - overlap * b; });
    }
    const double length = std::sqrt(dot(vector));
    for (std::int64_t along = 0; along < std::ssize(vector); ++along) {
      vector[along] /= length;
      fill.values[rows < columns ? index * columns + along : along * columns + index] =
          static_cast<float>(gain * vector[along]);
    }
    basis.push_back(std::move(vector));
  }
}

void fillFourier(const Fill& fill) {
  if (fill.shape.rank() != 3 || fill.shape[1] != 1 || fill.shape[2].value() < 2) {
    fail<ShapeError>("the STFT initializer needs (frame length, 1, frequencies), but got {}", fill.shape);
  }
  const auto textOrNone = [&](std::string_view key, const char* fallback) {
    return fill.config->contains(key) ? fill.config->get<std::string>(key, "") : fallback;
  };
  const std::string side = textOrNone("side", "real");
  const std::string windowName = textOrNone("window", "hann");
  const std::string scaling = textOrNone("scaling", "density");
  if (side != "real" && side != "imag") fail<ValueError>("side must be real or imag, but got {}", quote(side));
  if (!scaling.empty() && scaling != "density" && scaling != "spectrum") {
    fail<ValueError>("scaling must be density or spectrum, but got {}", quote(scaling));
  }
  const std::vector<double> window = signalWindow(windowName.empty() ? "boxcar" : windowName, fill.shape[0].value(),
                                                  fill.config->get("periodic", false));
  double divisor = 1;
  if (!windowName.empty() && scaling == "density") {
    divisor = std::sqrt(std::transform_reduce(window.begin(), window.end(), window.begin(), 0.0));
  } else if (!windowName.empty() && scaling == "spectrum") {
    divisor = std::reduce(window.begin(), window.end());
  }
  const std::int64_t bins = fill.shape[2].value();
  for (std::int64_t index = 0; index < std::ssize(fill.values); ++index) {
    const std::int64_t time = index / bins;
    const double angle = -std::numbers::pi * static_cast<double>(time * (index % bins)) / static_cast<double>(bins - 1);
    fill.values[index] =
        static_cast<float>((side == "real" ? std::cos(angle) : std::sin(angle)) * window[time] / divisor);
  }
}

}  // namespace lamina::detail
