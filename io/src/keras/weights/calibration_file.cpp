#include "keras/weights/calibration_file.hpp"

#include "core/fail.hpp"

#include <charconv>
#include <cmath>

namespace lamina::detail {

Config writeCalibration(const Calibration& calibration) {
  std::vector<Config::Entry> ranges;
  for (const auto& [fingerprint, narrowing] : calibration) {
    const ConfigValue range = ConfigValue::List{narrowing.low, narrowing.high};
    ranges.push_back(
        {fmt::format("{:016x}", fingerprint), narrowing.precision == ComputePrecision::Int8 ? range : ConfigValue()});
  }
  return {{"input_ranges", Config(std::move(ranges))}};
}

Calibration readCalibration(const Config& config) {
  Calibration calibration;
  for (const auto& [key, value] : config.at("input_ranges").config()) {
    std::uint64_t fingerprint = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), fingerprint, 16);
    if (error != std::errc() || end != key.data() + key.size()) fail<FormatError>("{} is no fingerprint", quote(key));
    calibration[fingerprint] = {ComputePrecision::BFloat16};
    if (value.isNull()) continue;
    const auto range = value.as<std::vector<float>>();
    if (range.size() != 2 || range[0] > range[1] || !std::isfinite(range[1] - range[0])) {
      fail<FormatError>("the range of {} is not two finite numbers in order", quote(key));
    }
    calibration[fingerprint] = {ComputePrecision::Int8, range[0], range[1]};
  }
  return calibration;
}

}  // namespace lamina::detail
