#include <lamina/models/schedules.hpp>

#include "core/fail.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lamina {

using namespace detail;

namespace {

LearningRate schedule(const char* className, Config config) {
  LearningRate rate(Config{{"module", "keras.optimizers.schedules"},
                           {"class_name", className},
                           {"config", std::move(config)},
                           {"registered_name", nullptr}});
  rate.at(0);  // refuses bad options at once
  return rate;
}

LearningRate decay(const char* className, double initialRate, std::int64_t steps, double rate, bool staircase) {
  return schedule(
      className,
      {{"initial_learning_rate", initialRate}, {"decay_steps", steps}, {"decay_rate", rate}, {"staircase", staircase}});
}

double positive(const Config& config, std::string_view key) {
  const auto value = config.get<double>(key);
  if (!(value > 0)) fail<ValueError>("{} must be positive, but got {}", key, value);
  return value;
}

/// Falls from `height` to 0 as `progress` goes from 0 to 1, on top of the floor that `alpha` sets.
double cosineShare(const Config& config, double progress, double height = 1) {
  return std::lerp(height * (1 + std::cos(std::numbers::pi * progress)) / 2, 1.0, config.get("alpha", 0.0));
}

double piecewise(const Config& config, double step) {
  const auto boundaries = config.get<std::vector<double>>("boundaries");
  const auto values = config.get<std::vector<double>>("values");
  if (values.size() != boundaries.size() + 1 || !std::ranges::is_sorted(boundaries)) {
    throw ValueError("it needs rising boundaries, and one more value than those");
  }
  return values[std::ranges::lower_bound(boundaries, step) - boundaries.begin()];
}

double polynomial(const Config& config, double initial, double step) {
  double steps = positive(config, "decay_steps");
  if (config.get("cycle", false)) steps *= std::max(std::ceil(step / steps), 1.0);
  const double left = std::pow(1 - std::min(step / steps, 1.0), config.get("power", 1.0));
  return std::lerp(config.get("end_learning_rate", 1e-4), initial, left);
}

double cosine(const Config& config, double initial, double step) {
  const auto target = config.get<std::optional<double>>("warmup_target", {});
  const double warmup = target ? config.get("warmup_steps", 0.0) : 0;
  const double steps = positive(config, "decay_steps");
  const double highest = target.value_or(initial);
  if (step < warmup) return std::lerp(initial, highest, step / warmup);
  return highest * cosineShare(config, std::min((step - warmup) / steps, 1.0));
}

double cosineRestarts(const Config& config, double initial, double step) {
  const double growth = config.get("t_mul", 2.0);
  const double periods = step / positive(config, "first_decay_steps");
  const double restarts = std::floor(growth == 1 ? periods : std::log(1 - periods * (1 - growth)) / std::log(growth));
  const double length = std::pow(growth, restarts);
  const double start = growth == 1 ? restarts : (1 - length) / (1 - growth);
  return initial * cosineShare(config, (periods - start) / length, std::pow(config.get("m_mul", 1.0), restarts));
}

double scheduled(const std::string& name, const Config& config, double step) {
  if (name == "PiecewiseConstantDecay") return piecewise(config, step);
  const auto initial = [&] { return config.get<double>("initial_learning_rate"); };
  if (name == "PolynomialDecay") return polynomial(config, initial(), step);
  if (name == "CosineDecay") return cosine(config, initial(), step);
  if (name == "CosineDecayRestarts") return cosineRestarts(config, initial(), step);
  if (name != "ExponentialDecay" && name != "InverseTimeDecay") throw ValueError("lamina has no such schedule");
  double periods = step / positive(config, "decay_steps");
  if (config.get("staircase", false)) periods = std::floor(periods);
  const auto rate = config.get<double>("decay_rate");
  return name == "ExponentialDecay" ? initial() * std::pow(rate, periods) : initial() / (1 + rate * periods);
}

}  // namespace

double LearningRate::at(std::int64_t step) const {
  if (!isSchedule()) return saved_.as<double>();
  const auto name = saved_.config().get<std::string>("class_name");
  return withContext([&] { return "the schedule " + quote(name); },
                     [&] { return scheduled(name, saved_.config().at("config").config(), static_cast<double>(step)); });
}

namespace schedules {

LearningRate ExponentialDecay(double initialRate, std::int64_t decaySteps, double decayRate,
                              const DecayOptions& options) {
  return decay("ExponentialDecay", initialRate, decaySteps, decayRate, options.staircase);
}

LearningRate InverseTimeDecay(double initialRate, std::int64_t decaySteps, double decayRate,
                              const DecayOptions& options) {
  return decay("InverseTimeDecay", initialRate, decaySteps, decayRate, options.staircase);
}

LearningRate PolynomialDecay(double initialRate, std::int64_t decaySteps, const PolynomialDecayOptions& options) {
  return schedule("PolynomialDecay", {{"initial_learning_rate", initialRate},
                                      {"decay_steps", decaySteps},
                                      {"end_learning_rate", options.endLearningRate},
                                      {"power", options.power},
                                      {"cycle", options.cycle}});
}

LearningRate CosineDecay(double initialRate, std::int64_t decaySteps, const CosineDecayOptions& options) {
  return schedule("CosineDecay", {{"initial_learning_rate", initialRate},
                                  {"decay_steps", decaySteps},
                                  {"alpha", options.alpha},
                                  {"warmup_target", options.warmupTarget},
                                  {"warmup_steps", options.warmupSteps}});
}

LearningRate CosineDecayRestarts(double initialRate, std::int64_t firstDecaySteps,
                                 const CosineDecayRestartsOptions& options) {
  return schedule("CosineDecayRestarts", {{"initial_learning_rate", initialRate},
                                          {"first_decay_steps", firstDecaySteps},
                                          {"t_mul", options.tMul},
                                          {"m_mul", options.mMul},
                                          {"alpha", options.alpha}});
}

LearningRate PiecewiseConstantDecay(const std::vector<std::int64_t>& boundaries, const std::vector<double>& values) {
  return schedule("PiecewiseConstantDecay", {{"boundaries", boundaries}, {"values", values}});
}

}  // namespace schedules
}  // namespace lamina
