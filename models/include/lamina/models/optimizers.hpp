#pragma once

#include <lamina/models/schedules.hpp>

#include <optional>
#include <string>
#include <utility>
#include <vector>

LAMINA_BEGIN_PUBLIC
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

/// A moving average of each weight, which takes its place at the end of `fit`.
struct Ema {
  double momentum = 0;         ///< Such as 0.99. With 0 there is no average
  int overwriteFrequency = 0;  ///< Unless this is 0, it also takes the weight's place every so many steps
};

// With `gradientAccumulationSteps`, each step follows the mean gradient of so many batches.

struct SGDOptions {
  LearningRate learningRate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct AdamOptions {
  LearningRate learningRate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct AdamWOptions {
  LearningRate learningRate = 0.001;
  double weightDecay = 0.004;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct AdamaxOptions {
  LearningRate learningRate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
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
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct AdagradOptions {
  LearningRate learningRate = 0.001;
  double initialAccumulatorValue = 0.1;
  double epsilon = 1e-7;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct AdadeltaOptions {
  LearningRate learningRate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct LionOptions {
  LearningRate learningRate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.99;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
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
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

using LambOptions = AdamaxOptions;

struct AdafactorOptions {
  LearningRate learningRate = 0.001;
  double beta2Decay = -0.8;
  double epsilon1 = 1e-30;
  double epsilon2 = 1e-3;
  double clipThreshold = 1;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

/// The weights that are not matrices, or are excluded, follow AdamW.
struct MuonOptions {
  LearningRate learningRate = 0.001;
  double adamBeta1 = 0.9;
  double adamBeta2 = 0.999;
  double adamWeightDecay = 0.004;
  double epsilon = 1e-7;
  double weightDecay = 0.004;
  std::vector<std::string> excludeLayers{};  ///< Parts of the weights' names, as `Layer::weights` gives them
  bool excludeEmbeddings = true;
  double adamLrRatio = 1;
  double momentum = 0.95;
  int nsSteps = 5;
  bool nesterov = true;
  std::optional<double> rmsRate = 0.2;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
};

struct ScheduleFreeAdamWOptions {
  LearningRate learningRate = 0.0025;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  int warmupSteps = 0;
  double weightDecay = 0;
  Clipping clip{};
  Ema ema{};
  int gradientAccumulationSteps = 1;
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
Optimizer Lamb(const LambOptions& options = {});
Optimizer Adafactor(const AdafactorOptions& options = {});
Optimizer Muon(const MuonOptions& options = {});
Optimizer ScheduleFreeAdamW(const ScheduleFreeAdamWOptions& options = {});
// NOLINTEND(readability-identifier-naming)

}  // namespace lamina
LAMINA_END_PUBLIC
