#include "training/update_rule.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>
#include <array>
#include <limits>

namespace lamina::detail {

using namespace ops;

namespace {

// The places in a clock. The last two are there only for an optimizer that accumulates or averages.
constexpr std::size_t clockRate = 0;
constexpr std::size_t clockStep = 1;
constexpr std::size_t clockEndsStep = 2;
constexpr std::size_t clockOverwrites = 3;

Tensor shrinkage(const Tensor& sumOfSquares, double limit) { return limit / maximum(sqrt(sumOfSquares), limit); }

}  // namespace

UpdateRule::UpdateRule(const Optimizer& optimizer) {
  withContext("the optimizer " + quote(optimizer.className()), [&] {
    OptionReader options(optimizer.config());
    method_ = updateMethodOf(optimizer.className(), options);
    weightDecay_ = options.take("weight_decay", optimizer.className() == "AdamW" ? 0.004 : 0.0);
    clipping_ = {options.take("clipnorm", 0.0), options.take("clipvalue", 0.0), options.take("global_clipnorm", 0.0)};
    const std::array limits{clipping_.norm, clipping_.value, clipping_.globalNorm};
    if (std::ranges::count(limits, 0) < 2 || std::ranges::min(limits) < 0) {
      throw ValueError("it takes at most one limit on the gradients, which must be positive");
    }
    if (options.take("use_ema", false)) {
      // A momentum of 0 leaves nothing to average, but a file still has the slots.
      ema_ = {std::max(options.takeFraction("ema_momentum", 0.99), std::numeric_limits<double>::min()),
              options.take("ema_overwrite_frequency", 0)};
      if (ema_.overwriteFrequency < 0) throw ValueError("ema_overwrite_frequency cannot be negative");
    }
    batchesPerStep_ = options.take("gradient_accumulation_steps", 1);
    if (batchesPerStep_ < 1) throw ValueError("gradient_accumulation_steps must be at least 1");
    if (const double rate = optimizer.learningRate().at(0); !(rate >= 0))
      fail<ValueError>("the learning rate cannot be {}", rate);
    // Scaling the loss, and the gradients back, changes nothing in float32.
    options.finish({"name", "learning_rate", "ema_momentum", "ema_overwrite_frequency", "loss_scale_factor"});
  });
}

Tensors UpdateRule::clockAfter(std::int64_t iterations, double rate) const {
  const std::int64_t step = iterations / batchesPerStep_ + 1;
  Tensors clock{Tensor::full({}, static_cast<float>(rate)), Tensor::full({}, static_cast<float>(step))};
  if (ownSlots() == 0) return clock;
  clock.push_back(Tensor::of<bool>({}, {(iterations + 1) % batchesPerStep_ == 0}));
  clock.push_back(Tensor::of<bool>({}, {ema_.overwriteFrequency != 0 && step % ema_.overwriteFrequency == 0}));
  return clock;
}

void UpdateRule::apply(std::span<WeightUpdate> updates, const Tensors& clock, Tensors& shared,
                       const std::function<void(std::size_t)>& done) const {
  UpdateClock now{clock[clockRate], clock[clockStep], shared};
  if (method_.tick) method_.tick(now);
  std::optional<Tensor> globalFactor;
  if (clipping_.globalNorm > 0) {
    Tensor everySquare = Tensor::zeros({});
    for (const WeightUpdate& at : updates) everySquare = everySquare + sum(square(gradientToFollow(at)));
    globalFactor = shrinkage(everySquare, clipping_.globalNorm);
  }
  for (std::size_t index = 0; index < updates.size(); ++index) {
    applyToOne(updates[index], clipped(gradientToFollow(updates[index]), globalFactor), now, clock);
    done(index);
  }
  for (std::size_t index = 0; index < shared.size(); ++index) {
    shared[index] = accumulates() ? where(clock[clockEndsStep], now.shared[index], shared[index]) : now.shared[index];
  }
}

Tensor UpdateRule::gradientToFollow(const WeightUpdate& at) const {
  return accumulates() ? (at.gradient + at.slots[ownSlots() - 1]) / batchesPerStep_ : at.gradient;
}

Tensor UpdateRule::clipped(const Tensor& gradient, const std::optional<Tensor>& globalFactor) const {
  if (clipping_.norm > 0) return gradient * shrinkage(sum(square(gradient)), clipping_.norm);
  if (clipping_.value > 0) return minimum(maximum(gradient, -clipping_.value), clipping_.value);
  return globalFactor ? gradient * *globalFactor : gradient;
}

void UpdateRule::applyToOne(WeightUpdate& at, const Tensor& gradient, const UpdateClock& clock,
                            const Tensors& switches) const {
  WeightUpdate next{at.weight, gradient, {at.slots.begin() + ownSlots(), at.slots.end()}, at.path};
  if (weightDecay_ != 0) next.weight = next.weight - next.weight * (clock.rate * weightDecay_);
  method_.update(next, clock);

  const auto take = [&](Tensor& old, const Tensor& value) {
    old = accumulates() ? where(switches[clockEndsStep], value, old) : value;
  };
  take(at.weight, next.weight);
  for (std::size_t slot = 0; slot < next.slots.size(); ++slot) take(at.slots[ownSlots() + slot], next.slots[slot]);
  if (accumulates()) {
    Tensor& total = at.slots[ownSlots() - 1];
    total = where(switches[clockEndsStep], 0.0F, total + at.gradient);
  }
  if (!averages()) return;
  const Tensor momentum = where(equal(clock.step, 1), 0.0F, ema_.momentum);
  at.slots[0] = at.slots[0] * momentum + at.weight * (1 - momentum);
  if (ema_.overwriteFrequency != 0) at.weight = where(switches[clockOverwrites], at.slots[0], at.weight);
}

SlotGroups UpdateRule::slotGroupsOf(const Variable& variable, std::string_view path) const {
  const Shape& shape = variable.type().shape;
  SlotGroups groups;
  if (averages()) groups.push_back({{{shape}, std::nullopt}});
  if (accumulates()) groups.push_back({{{shape}, 0}});
  std::ranges::move(method_.slots(shape, path), std::back_inserter(groups));
  return groups;
}

Tensors& UpdateRule::slotsOf(const VariablePtr& variable, std::string_view path, OptimizerState& state) const {
  if (const auto known = state.slots.find(variable); known != state.slots.end()) return known->second;
  Tensors slots;
  for (const std::vector<OptimizerSlot>& group : slotGroupsOf(*variable, path)) {
    for (const auto& [type, initial] : group) {
      slots.push_back(initial ? cast(Tensor::full(type.shape, *initial), type.dtype) : variable->value());
    }
  }
  return state.slots[variable] = std::move(slots);
}

Tensors& UpdateRule::sharedOf(OptimizerState& state) const {
  if (state.shared.empty()) state.shared = method_.shared;
  return state.shared;
}

std::vector<Tensor*> inKerasOrder(OptimizerState& state, const Optimizer& optimizer, const Layer& layer,
                                  SlotOrder order) {
  const UpdateRule rule(optimizer);
  std::map<std::size_t, std::vector<Tensor*>> runs;
  for (const HeldVariable& held : variablesOf(layer)) {
    if (!held.trainable) continue;
    Tensors& slots = rule.slotsOf(held.variable, held.path, state);
    const SlotGroups groups = rule.slotGroupsOf(*held.variable, held.path);
    for (std::size_t group = 0, slot = 0; group < groups.size(); ++group) {
      for (const std::size_t end = slot + groups[group].size(); slot < end; ++slot) {
        if (order != SlotOrder::Keras3 && slots[slot].dtype() != DType::Float32) continue;
        runs[order == SlotOrder::SlotBySlot ? slot : group].push_back(&slots[slot]);
      }
    }
  }
  std::vector<Tensor*> tensors;
  for (const auto& run : runs) tensors.insert(tensors.end(), run.second.begin(), run.second.end());
  if (order != SlotOrder::Keras3) return tensors;
  for (Tensor& shared : rule.sharedOf(state)) tensors.push_back(&shared);
  return tensors;
}

}  // namespace lamina::detail
