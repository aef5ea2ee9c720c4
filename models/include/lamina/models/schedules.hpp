#pragma once

#include <lamina/core/config.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A number, or one of the `schedules`.
class LearningRate {
 public:
  LearningRate(double rate) : saved_(rate) {}
  /// As Keras saves it.
  explicit LearningRate(ConfigValue saved) : saved_(std::move(saved)) {}

  /// The rate for the update that follows `step` others.
  double at(std::int64_t step) const;
  bool isSchedule() const { return saved_.isConfig(); }
  const ConfigValue& saved() const { return saved_; }

 private:
  ConfigValue saved_;
};

struct DecayOptions {
  bool staircase = false;
};

struct PolynomialDecayOptions {
  double endLearningRate = 1e-4;
  double power = 1;
  bool cycle = false;
};

struct CosineDecayOptions {
  double alpha = 0;  ///< The last rate, as a share of the highest
  std::optional<double> warmupTarget{};
  std::int64_t warmupSteps = 0;
};

struct CosineDecayRestartsOptions {
  double tMul = 2;
  double mMul = 1;
  double alpha = 0;
};

// NOLINTBEGIN(readability-identifier-naming): these stand for Keras' classes
namespace schedules {

/// initialRate * decayRate ^ (step / decaySteps).
LearningRate ExponentialDecay(double initialRate, std::int64_t decaySteps, double decayRate,
                              const DecayOptions& options = {});
/// initialRate / (1 + decayRate * step / decaySteps).
LearningRate InverseTimeDecay(double initialRate, std::int64_t decaySteps, double decayRate,
                              const DecayOptions& options = {});
/// From initialRate to endLearningRate over decaySteps.
LearningRate PolynomialDecay(double initialRate, std::int64_t decaySteps, const PolynomialDecayOptions& options = {});
/// Half a cosine wave over decaySteps, after any warm-up.
LearningRate CosineDecay(double initialRate, std::int64_t decaySteps, const CosineDecayOptions& options = {});
/// The same again and again, each time tMul times as long and mMul times as high.
LearningRate CosineDecayRestarts(double initialRate, std::int64_t firstDecaySteps,
                                 const CosineDecayRestartsOptions& options = {});
/// `values[i]` holds up to and including step `boundaries[i]`, and the last one from then on.
LearningRate PiecewiseConstantDecay(const std::vector<std::int64_t>& boundaries, const std::vector<double>& values);

}  // namespace schedules
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
LAMINA_END_PUBLIC
