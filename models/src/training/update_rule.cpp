#include "training/update_rule.hpp"

#include <lamina/core/ops.hpp>

#include "training/option_reader.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace lamina::detail {

using namespace ops;

namespace {

using Method = UpdateRule::Method;

double takeFraction(OptionReader& options, std::string_view key, double fallback) {
  const double value = options.take(key, fallback);
  if (!(value >= 0 && value <= 1)) fail<ValueError>("{} must be from 0 to 1, but got {}", key, value);
  return value;
}

/// Moves a running average towards a value, and gives it.
Tensor track(Tensor& average, const Tensor& value, double decay) {
  return average = average + (value - average) * (1 - decay);
}

struct Moments {
  explicit Moments(OptionReader& options)
      : beta1(takeFraction(options, "beta_1", 0.9)),
        beta2(takeFraction(options, "beta_2", 0.999)),
        epsilon(options.take("epsilon", 1e-7)) {}

  double beta1;
  double beta2;
  double epsilon;
};

Method sgd(OptionReader& options) {
  const double momentum = takeFraction(options, "momentum", 0);
  const bool nesterov = options.take("nesterov", false);
  const auto update = [=](WeightUpdate& at, const UpdateClock& clock) {
    Tensor descent = at.gradient * clock.rate;
    if (momentum != 0) {
      const Tensor& velocity = at.slots[0] = at.slots[0] * momentum - descent;
      descent = nesterov ? descent - velocity * momentum : -velocity;
    }
    at.weight = at.weight - descent;
  };
  return {.slotGroups = {std::vector<float>(momentum == 0 ? 0 : 1)}, .update = update, .ignoresZeros = momentum == 0};
}

Method adam(OptionReader& options) {
  const Moments moments(options);
  const bool amsgrad = options.take("amsgrad", false);
  return {{{0, 0}, std::vector<float>(amsgrad ? 1 : 0)}, [=](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor rate =
                clock.rate * sqrt(1 - power(moments.beta2, clock.step)) / (1 - power(moments.beta1, clock.step));
            const Tensor mean = track(at.slots[0], at.gradient, moments.beta1);
            track(at.slots[1], square(at.gradient), moments.beta2);
            if (amsgrad) at.slots[2] = maximum(at.slots[2], at.slots[1]);
            at.weight = at.weight - mean * rate / (sqrt(at.slots.back()) + moments.epsilon);
          }};
}

Method adamax(OptionReader& options) {
  return {{{0, 0}}, [moments = Moments(options)](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor mean = track(at.slots[0], at.gradient, moments.beta1);
            const Tensor& peak = at.slots[1] = maximum(at.slots[1] * moments.beta2, abs(at.gradient));
            const Tensor rate = clock.rate / (1 - power(moments.beta1, clock.step));
            at.weight = at.weight - mean * rate / (peak + moments.epsilon);
          }};
}

Method nadam(OptionReader& options) {
  const Moments moments(options);
  const auto momentumAt = [moments](const Tensor& step) { return (1 - power(0.96, step) * 0.5) * moments.beta1; };
  const auto update = [=](WeightUpdate& at, const UpdateClock& clock) {
    const Tensor& product = clock.shared[0];
    const Tensor next = momentumAt(clock.step + 1);
    const Tensor ahead = track(at.slots[0], at.gradient, moments.beta1) * (next / (1 - product * next)) +
                         at.gradient * ((1 - momentumAt(clock.step)) / (1 - product));
    const Tensor power2 =
        track(at.slots[1], square(at.gradient), moments.beta2) / (1 - power(moments.beta2, clock.step));
    at.weight = at.weight - ahead * clock.rate / (sqrt(power2) + moments.epsilon);
  };
  return {{{0, 0}}, update, {Tensor::full({}, 1)}, [=](UpdateClock& clock) {
            clock.shared[0] = clock.shared[0] * momentumAt(clock.step);
          }};
}

Method rmsprop(OptionReader& options) {
  const double rho = takeFraction(options, "rho", 0.9);
  const double momentum = takeFraction(options, "momentum", 0);
  const double epsilon = options.take("epsilon", 1e-7);
  const bool centered = options.take("centered", false);
  return {{{0}, std::vector<float>(momentum > 0 ? 1 : 0), std::vector<float>(centered ? 1 : 0)},
          [=](WeightUpdate& at, const UpdateClock& clock) {
            Tensor spread = track(at.slots[0], square(at.gradient), rho);
            if (centered) spread = spread - square(track(at.slots.back(), at.gradient, rho));
            Tensor descent = at.gradient * clock.rate / sqrt(spread + epsilon);
            if (momentum > 0) descent = at.slots[1] = at.slots[1] * momentum + descent;
            at.weight = at.weight - descent;
          }};
}

Method adagrad(OptionReader& options) {
  const float initial = options.take("initial_accumulator_value", 0.1F);
  const auto update = [epsilon = options.take("epsilon", 1e-7)](WeightUpdate& at, const UpdateClock& clock) {
    const Tensor& total = at.slots[0] = at.slots[0] + square(at.gradient);
    at.weight = at.weight - at.gradient * clock.rate / sqrt(total + epsilon);
  };
  return {.slotGroups = {{initial}}, .update = update, .ignoresZeros = true};
}

Method adadelta(OptionReader& options) {
  const double rho = takeFraction(options, "rho", 0.95);
  const double epsilon = options.take("epsilon", 1e-7);
  return {{{0, 0}}, [=](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor meanSquare = track(at.slots[0], square(at.gradient), rho);
            const Tensor descent = sqrt(at.slots[1] + epsilon) * at.gradient / sqrt(meanSquare + epsilon);
            track(at.slots[1], square(descent), rho);
            at.weight = at.weight - descent * clock.rate;
          }};
}

Method lion(OptionReader& options) {
  const double beta1 = takeFraction(options, "beta_1", 0.9);
  const double beta2 = takeFraction(options, "beta_2", 0.99);
  return {{{0}}, [=](WeightUpdate& at, const UpdateClock& clock) {
            at.weight = at.weight - sign(at.slots[0] * beta1 + at.gradient * (1 - beta1)) * clock.rate;
            track(at.slots[0], at.gradient, beta2);
          }};
}

Method ftrl(OptionReader& options) {
  const double exponent = -options.take("learning_rate_power", -0.5);
  const float l1 = options.take("l1_regularization_strength", 0.0F);
  const double l2 = options.take("l2_regularization_strength", 0.0);
  const double shrinkage = options.take("l2_shrinkage_regularization_strength", 0.0);
  const double beta = options.take("beta", 0.0);
  return {{{options.take("initial_accumulator_value", 0.1F), 0}}, [=](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor before = power(at.slots[0], exponent);
            const Tensor after = power(at.slots[0] = at.slots[0] + square(at.gradient), exponent);
            const Tensor pull = at.gradient + at.weight * (2 * shrinkage) - (after - before) / clock.rate * at.weight;
            const Tensor& linear = at.slots[1] = at.slots[1] + pull;
            at.weight = (clip(linear, -l1, l1) - linear) / ((after + beta) / clock.rate + 2 * l2);
          }};
}

Method methodOf(const std::string& className, OptionReader& options) {
  static const std::map<std::string, Method (*)(OptionReader&)> methods{
      {"SGD", sgd},         {"Adam", adam},       {"AdamW", adam},        {"Adamax", adamax}, {"Nadam", nadam},
      {"RMSprop", rmsprop}, {"Adagrad", adagrad}, {"Adadelta", adadelta}, {"Lion", lion},     {"Ftrl", ftrl}};
  const auto found = methods.find(className);
  if (found == methods.end()) fail<ValueError>("lamina has only {}", fmt::join(std::views::keys(methods), ", "));
  return found->second(options);
}

Tensor shrinkage(const Tensor& sumOfSquares, double limit) { return limit / maximum(sqrt(sumOfSquares), limit); }

}  // namespace

UpdateRule::UpdateRule(const Optimizer& optimizer) {
  withContext("the optimizer " + quote(optimizer.className()), [&] {
    OptionReader options(optimizer.config());
    method_ = methodOf(optimizer.className(), options);
    weightDecay_ = options.take("weight_decay", optimizer.className() == "AdamW" ? 0.004 : 0.0);
    clipping_ = {options.take("clipnorm", 0.0), options.take("clipvalue", 0.0), options.take("global_clipnorm", 0.0)};
    const std::array limits{clipping_.norm, clipping_.value, clipping_.globalNorm};
    if (std::ranges::count(limits, 0) < 2 || std::ranges::min(limits) < 0) {
      throw ValueError("it takes at most one limit on the gradients, which must be positive");
    }
    if (const double rate = optimizer.learningRate().at(0); !(rate >= 0)) {
      fail<ValueError>("the learning rate cannot be {}", rate);
    }
    // Scaling the loss, and the gradients back, changes nothing in float32.
    options.finish({"name", "learning_rate", "ema_momentum", "loss_scale_factor"});
  });
}

void UpdateRule::clip(const std::vector<Tensor*>& gradients) const {
  Tensor everySquare = Tensor::zeros({});
  for (Tensor* gradient : gradients) {
    if (clipping_.norm > 0) *gradient = *gradient * shrinkage(sum(square(*gradient)), clipping_.norm);
    if (clipping_.value > 0) *gradient = minimum(maximum(*gradient, -clipping_.value), clipping_.value);
    if (clipping_.globalNorm > 0) everySquare = everySquare + sum(square(*gradient));
  }
  if (clipping_.globalNorm == 0) return;
  const Tensor factor = shrinkage(everySquare, clipping_.globalNorm);
  for (Tensor* gradient : gradients) *gradient = *gradient * factor;
}

void UpdateRule::tick(UpdateClock& clock) const {
  if (method_.tick) method_.tick(clock);
}

void UpdateRule::apply(WeightUpdate& at, const UpdateClock& clock) const {
  if (weightDecay_ != 0) at.weight = at.weight - at.weight * (clock.rate * weightDecay_);
  method_.update(at, clock);
}

std::vector<TensorType> UpdateRule::stateTypes(const Variable* variable) const {
  std::vector<TensorType> types;
  if (variable == nullptr) {
    for (const Tensor& shared : method_.shared) types.push_back(shared.type());
  } else {
    for (const std::vector<float>& group : slotGroups())
      types.insert(types.end(), group.size(), {variable->type().shape});
  }
  return types;
}

Tensors& UpdateRule::slotsOf(const VariablePtr& variable, OptimizerState& state) const {
  const auto [entry, isNew] = state.slots.try_emplace(variable);
  for (std::size_t group = 0; isNew && group < slotGroups().size(); ++group) {
    for (const float initial : slotGroups()[group]) {
      entry->second.push_back(Tensor::full(variable->type().shape, initial));
    }
  }
  return entry->second;
}

Tensors& UpdateRule::sharedOf(OptimizerState& state) const {
  if (state.shared.empty()) state.shared = method_.shared;
  return state.shared;
}

std::vector<Tensor*> inKerasOrder(OptimizerState& state, const Optimizer& optimizer, const Model& model) {
  const UpdateRule rule(optimizer);
  const std::vector<HeldVariable> variables = variablesOf(model);
  std::vector<Tensor*> tensors;
  std::size_t first = 0;
  for (const std::vector<float>& group : rule.slotGroups()) {
    for (const HeldVariable& held : variables) {
      for (std::size_t slot = first; held.trainable && slot < first + group.size(); ++slot) {
        tensors.push_back(&rule.slotsOf(held.variable, state)[slot]);
      }
    }
    first += group.size();
  }
  for (Tensor& shared : rule.sharedOf(state)) tensors.push_back(&shared);
  return tensors;
}

}  // namespace lamina::detail
