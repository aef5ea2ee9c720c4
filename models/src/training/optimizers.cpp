// From options to the configs that Keras saves. What the optimizers compute is in update_rule.cpp.
#include <lamina/models/optimizers.hpp>

#include <algorithm>
#include <array>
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
  constexpr std::array<std::string_view, 10> classes{"SGD",     "Adam",    "AdamW",    "Adamax", "Nadam",
                                                     "RMSprop", "Adagrad", "Adadelta", "Lion",   "Ftrl"};
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const std::string_view known : classes) {
    if (std::ranges::equal(known, className_, {}, lower, lower)) className_ = known;
  }
}

LearningRate Optimizer::learningRate() const {
  return LearningRate(config_.get<ConfigValue>("learning_rate", className_ == "SGD" ? 0.01 : 0.001));
}

Optimizer SGD(const SGDOptions& options) {
  return describe("SGD", options, {{"momentum", options.momentum}, {"nesterov", options.nesterov}});
}

Optimizer Adam(const AdamOptions& options) { return describe("Adam", options, moments(options)); }
Optimizer AdamW(const AdamWOptions& options) { return describe("AdamW", options, moments(options)); }
Optimizer Adamax(const AdamaxOptions& options) { return describe("Adamax", options, moments(options)); }
Optimizer Nadam(const NadamOptions& options) { return describe("Nadam", options, moments(options)); }
Optimizer Lion(const LionOptions& options) { return describe("Lion", options, moments(options)); }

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

}  // namespace lamina
