#include "engine/signal.hpp"

#include "core/fail.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace lamina::detail {
namespace {

/// Each of these windows is a sum of cosines with these amplitudes.
std::array<double, 3> amplitudes(std::string_view name) {
  if (name == "hann") return {0.5, -0.5, 0};
  if (name == "hamming") return {0.54, -0.46, 0};
  if (name == "blackman") return {0.42, -0.5, 0.08};
  if (name == "boxcar") return {1, 0, 0};
  fail<ValueError>("window must be hann, hamming, blackman or boxcar, but got {}", quote(name));
}

}  // namespace

std::vector<double> signalWindow(std::string_view name, std::int64_t length, bool periodic) {
  const auto [constant, first, second] = amplitudes(name);
  std::vector<double> window(length, 1);
  if (length == 1) return window;
  const double step = 2 * std::numbers::pi / static_cast<double>(periodic ? length : length - 1);
  for (std::int64_t index = 0; index < length; ++index) {
    const double angle = step * static_cast<double>(index);
    window[index] = constant + first * std::cos(angle) + second * std::cos(2 * angle);
  }
  return window;
}

}  // namespace lamina::detail
