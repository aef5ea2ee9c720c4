// From options to the configs that Keras saves. What the optimizers compute is in update_methods.cpp.
#include <lamina/models/optimizers.hpp>

#include "training/update_methods.hpp"

#include <algorithm>
#include <cctype>

namespace lamina {
namespace {

template <class Options>
Optimizer describe(const char* className, const Options& options, Config config) {
  const auto unlessZero = [](double value) { return value == 0 ? ConfigValue() : ConfigValue(value); };
  config.set("learning_rate", options.learningRate.saved());
  config.set("weight_decay", options.weightDecay);
  config.set("clipnorm", unlessZero(options.clip.norm));
  config.set("clipvalue", unlessZero(options.clip.value));
  config.set("global_clipnorm", unlessZero(options.clip.globalNorm));
  if (options.ema.momentum != 0) {
    config.set("use_ema", true);
    config.set("ema_momentum", options.ema.momentum);
    if (options.ema.overwriteFrequency != 0) config.set("ema_overwrite_frequency", options.ema.overwriteFrequency);
  }
  if (options.gradientAccumulationSteps != 1) {
    config.set("gradient_accumulation_steps", options.gradientAccumulationSteps);
  }
  return {className, std::move(config)};
}

template <class Options>
Config moments(const Options& options) {
  Config config{{"beta_1", options.beta1}, {"beta_2", options.beta2}};
  if constexpr (requires { options.epsilon; }) config.set("epsilon", options.epsilon);
  if constexpr (requires { options.amsgrad; }) config.set("amsgrad", options.amsgrad);
  return config;
}

}  // namespace

Optimizer::Optimizer(std::string className, Config config)
    : className_(std::move(className)), config_(std::move(config)) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const std::string& known : detail::optimizerClasses()) {
    if (std::ranges::equal(known, className_, {}, lower, lower)) className_ = known;
  }
}

LearningRate Optimizer::learningRate() const {
  const double usual = className_ == "SGD" ? 0.01 : className_ == "ScheduleFreeAdamW" ? 0.0025 : 0.001;
  return LearningRate(config_.get<ConfigValue>("learning_rate", usual));
}

Optimizer SGD(const SGDOptions& options) {
  return describe("SGD", options, {{"momentum", options.momentum}, {"nesterov", options.nesterov}});
}

Optimizer Adam(const AdamOptions& options) { return describe("Adam", options, moments(options)); }
Optimizer AdamW(const AdamWOptions& options) { return describe("AdamW", options, moments(options)); }
Optimizer Adamax(const AdamaxOptions& options) { return describe("Adamax", options, moments(options)); }
Optimizer Nadam(const NadamOptions& options) { return describe("Nadam", options, moments(options)); }
Optimizer Lion(const LionOptions& options) { return describe("Lion", options, moments(options)); }

Optimizer Lamb(const LambOptions& options) { return describe("Lamb", options, moments(options)); }

Optimizer RMSprop(const RMSpropOptions& options) {
  return describe("RMSprop", options,
                  {{"rho", options.rho},
                   {"momentum", options.momentum},
                   {"epsilon", options.epsilon},
                   {"centered", options.centered}});
}

Optimizer Adagrad(const AdagradOptions& options) {
  return describe("Adagrad", options,
                  {{"initial_accumulator_value", options.initialAccumulatorValue}, {"epsilon", options.epsilon}});
}

Optimizer Adadelta(const AdadeltaOptions& options) {
  return describe("Adadelta", options, {{"rho", options.rho}, {"epsilon", options.epsilon}});
}

Optimizer Ftrl(const FtrlOptions& options) {
  return describe("Ftrl", options,
                  {{"learning_rate_power", options.learningRatePower},
                   {"initial_accumulator_value", options.initialAccumulatorValue},
                   {"l1_regularization_strength", options.l1RegularizationStrength},
                   {"l2_regularization_strength", options.l2RegularizationStrength},
                   {"l2_shrinkage_regularization_strength", options.l2ShrinkageRegularizationStrength},
                   {"beta", options.beta}});
}

Optimizer Adafactor(const AdafactorOptions& options) {
  return describe("Adafactor", options,
                  {{"beta_2_decay", options.beta2Decay},
                   {"epsilon_1", options.epsilon1},
                   {"epsilon_2", options.epsilon2},
                   {"clip_threshold", options.clipThreshold}});
}

Optimizer Muon(const MuonOptions& options) {
  return describe("Muon", options,
                  {{"adam_beta_1", options.adamBeta1},
                   {"adam_beta_2", options.adamBeta2},
                   {"adam_weight_decay", options.adamWeightDecay},
                   {"epsilon", options.epsilon},
                   {"exclude_layers", options.excludeLayers},
                   {"exclude_embeddings", options.excludeEmbeddings},
                   {"adam_lr_ratio", options.adamLrRatio},
                   {"momentum", options.momentum},
                   {"ns_steps", options.nsSteps},
                   {"nesterov", options.nesterov},
                   {"rms_rate", options.rmsRate}});
}

Optimizer ScheduleFreeAdamW(const ScheduleFreeAdamWOptions& options) {
  Config config = moments(options);
  config.set("warmup_steps", options.warmupSteps);
  return describe("ScheduleFreeAdamW", options, config);
}

}  // namespace lamina
