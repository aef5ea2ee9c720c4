#pragma once

#include <lamina/models/schedules.hpp>

#include <string>
#include <utility>

namespace lamina {

/// An optimizer's class and options, as Keras saves them. Its state belongs to the model that is compiled with it.
class Optimizer {
 public:
  /// By name, such as "adam", with Keras' defaults.
  Optimizer(const char* name) : Optimizer(std::string(name)) {}
  Optimizer(std::string className, Config config = {});

  const std::string& className() const { return className_; }
  const Config& config() const { return config_; }
  LearningRate learningRate() const;
  void setLearningRate(const LearningRate& rate) { config_.set("learning_rate", rate.saved()); }

 private:
  std::string className_;
  Config config_;
};

/// Limits on the gradients. At most one may be above 0.
struct Clipping {
  double norm = 0;        ///< For each weight's gradient
  double value = 0;       ///< For each element
  double globalNorm = 0;  ///< For all of them together
};

struct SGDOptions {
  LearningRate learningRate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weightDecay = 0;
  Clipping clip{};
};

struct AdamOptions {
  LearningRate learningRate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  double weightDecay = 0;
  Clipping clip{};
};

struct AdamWOptions {
  LearningRate learningRate = 0.001;
  double weightDecay = 0.004;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  Clipping clip{};
};

struct AdamaxOptions {
  LearningRate learningRate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  double weightDecay = 0;
  Clipping clip{};
};

using NadamOptions = AdamaxOptions;

struct RMSpropOptions {
  LearningRate learningRate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  bool centered = false;
  double weightDecay = 0;
  Clipping clip{};
};

struct AdagradOptions {
  LearningRate learningRate = 0.001;
  double initialAccumulatorValue = 0.1;
  double epsilon = 1e-7;
  double weightDecay = 0;
  Clipping clip{};
};

struct AdadeltaOptions {
  LearningRate learningRate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
  double weightDecay = 0;
  Clipping clip{};
};

struct LionOptions {
  LearningRate learningRate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.99;
  double weightDecay = 0;
  Clipping clip{};
};

struct FtrlOptions {
  LearningRate learningRate = 0.001;
  double learningRatePower = -0.5;
  double initialAccumulatorValue = 0.1;
  double l1RegularizationStrength = 0;
  double l2RegularizationStrength = 0;
  double l2ShrinkageRegularizationStrength = 0;
  double beta = 0;
  double weightDecay = 0;
  Clipping clip{};
};

// NOLINTBEGIN(readability-identifier-naming): these stand for Keras' classes
/// Keras 3's optimizers, with its update rules and its defaults.
Optimizer SGD(const SGDOptions& options = {});
Optimizer Adam(const AdamOptions& options = {});
Optimizer AdamW(const AdamWOptions& options = {});
Optimizer Adamax(const AdamaxOptions& options = {});
Optimizer Nadam(const NadamOptions& options = {});
Optimizer RMSprop(const RMSpropOptions& options = {});
Optimizer Adagrad(const AdagradOptions& options = {});
Optimizer Adadelta(const AdadeltaOptions& options = {});
Optimizer Lion(const LionOptions& options = {});
Optimizer Ftrl(const FtrlOptions& options = {});
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
