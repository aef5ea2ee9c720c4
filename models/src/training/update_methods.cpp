#include "training/update_methods.hpp"

#include <lamina/core/ops.hpp>

#include "core/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

namespace lamina::detail {

using namespace ops;

namespace {

using Method = UpdateMethod;

/// Moves a running average towards a value, and gives it.
Tensor track(Tensor& average, const Tensor& value, double decay) {
  return average = average + (value - average) * (1 - decay);
}

SlotsOfWeight likeWeight(const std::vector<std::vector<float>>& initialValues) {
  return [=](const Shape& weight, std::string_view /*path*/) {
    SlotGroups groups;
    for (const std::vector<float>& group : initialValues) {
      groups.emplace_back();
      for (const float initial : group) groups.back().push_back({{weight}, initial});
    }
    return groups;
  };
}

struct Moments {
  explicit Moments(OptionReader& options, const std::string& prefix = "", double usualEpsilon = 1e-7)
      : beta1(options.takeFraction(prefix + "beta_1", 0.9)),
        beta2(options.takeFraction(prefix + "beta_2", 0.999)),
        epsilon(options.take("epsilon", usualEpsilon)) {}

  /// A third slot keeps the second's peak.
  void takeAdamStep(WeightUpdate& at, const Tensor& plainRate, const Tensor& step) const {
    const Tensor rate = plainRate * sqrt(1 - power(beta2, step)) / (1 - power(beta1, step));
    const Tensor mean = track(at.slots[0], at.gradient, beta1);
    track(at.slots[1], square(at.gradient), beta2);
    if (at.slots.size() > 2) at.slots[2] = maximum(at.slots[2], at.slots[1]);
    at.weight = at.weight - mean * rate / (sqrt(at.slots.back()) + epsilon);
  }

  /// The root of the mean square, without the bias of its start at zero.
  Tensor trackSpread(WeightUpdate& at, const Tensor& step) const {
    return sqrt(track(at.slots[1], square(at.gradient), beta2) / (1 - power(beta2, step))) + epsilon;
  }

  double beta1;
  double beta2;
  double epsilon;
};

Method sgd(OptionReader& options) {
  const double momentum = options.takeFraction("momentum", 0);
  const bool nesterov = options.take("nesterov", false);
  const auto update = [=](WeightUpdate& at, const UpdateClock& clock) {
    Tensor descent = at.gradient * clock.rate;
    if (momentum != 0) {
      const Tensor& velocity = at.slots[0] = at.slots[0] * momentum - descent;
      descent = nesterov ? descent - velocity * momentum : -velocity;
    }
    at.weight = at.weight - descent;
  };
  return {.slots = likeWeight({std::vector<float>(momentum == 0 ? 0 : 1)}),
          .update = update,
          .ignoresZeros = momentum == 0};
}

Method adam(OptionReader& options) {
  return {likeWeight({{0, 0}, std::vector<float>(options.take("amsgrad", false) ? 1 : 0)}),
          [moments = Moments(options)](WeightUpdate& at, const UpdateClock& clock) {
            moments.takeAdamStep(at, clock.rate, clock.step);
          }};
}

Method adamax(OptionReader& options) {
  return {likeWeight({{0, 0}}), [moments = Moments(options)](WeightUpdate& at, const UpdateClock& clock) {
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
    at.weight = at.weight - ahead * clock.rate / moments.trackSpread(at, clock.step);
  };
  return {likeWeight({{0, 0}}), update, {Tensor::full({}, 1)}, [=](UpdateClock& clock) {
            clock.shared[0] = clock.shared[0] * momentumAt(clock.step);
          }};
}

Method rmsprop(OptionReader& options) {
  const double rho = options.takeFraction("rho", 0.9);
  const double momentum = options.takeFraction("momentum", 0);
  const double epsilon = options.take("epsilon", 1e-7);
  const bool centered = options.take("centered", false);
  return {likeWeight({{0}, std::vector<float>(momentum > 0 ? 1 : 0), std::vector<float>(centered ? 1 : 0)}),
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
  return {.slots = likeWeight({{initial}}), .update = update, .ignoresZeros = true};
}

Method adadelta(OptionReader& options) {
  const double rho = options.takeFraction("rho", 0.95);
  const double epsilon = options.take("epsilon", 1e-7);
  return {likeWeight({{0, 0}}), [=](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor meanSquare = track(at.slots[0], square(at.gradient), rho);
            const Tensor descent = sqrt(at.slots[1] + epsilon) * at.gradient / sqrt(meanSquare + epsilon);
            track(at.slots[1], square(descent), rho);
            at.weight = at.weight - descent * clock.rate;
          }};
}

Method lion(OptionReader& options) {
  const double beta1 = options.takeFraction("beta_1", 0.9);
  const double beta2 = options.takeFraction("beta_2", 0.99);
  return {likeWeight({{0}}), [=](WeightUpdate& at, const UpdateClock& clock) {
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
  return {likeWeight({{options.take("initial_accumulator_value", 0.1F), 0}}),
          [=](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor before = power(at.slots[0], exponent);
            const Tensor after = power(at.slots[0] = at.slots[0] + square(at.gradient), exponent);
            const Tensor pull = at.gradient + at.weight * (2 * shrinkage) - (after - before) / clock.rate * at.weight;
            const Tensor& linear = at.slots[1] = at.slots[1] + pull;
            at.weight = (clip(linear, -l1, l1) - linear) / ((after + beta) / clock.rate + 2 * l2);
          }};
}

Tensor euclideanNorm(const Tensor& x) { return sqrt(sum(square(x))); }

Method lamb(OptionReader& options) {
  return {likeWeight({{0, 0}}), [moments = Moments(options)](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor mean = track(at.slots[0], at.gradient, moments.beta1) / (1 - power(moments.beta1, clock.step));
            const Tensor descent = mean / moments.trackSpread(at, clock.step);
            const Tensor size = euclideanNorm(at.weight);
            const Tensor stride = euclideanNorm(descent);
            at.weight = at.weight - descent * (where(greater(minimum(size, stride), 0), size / stride, 1) * clock.rate);
          }};
}

/// The means of the squared gradient's rows and of its columns, and their product. A vector has two unused counters.
SlotGroups factoredSlots(const Shape& weight, std::string_view /*path*/) {
  const TensorType unused{{}, DType::Int32};
  if (weight.rank() < 2) return {{{unused}, {unused}, {{weight}}}};
  return {{{{weight.slice(0, -1)}}, {{weight.slice(0, -2) + weight.slice(-1)}}, {{weight}}}};
}

Method adafactor(OptionReader& options) {
  const double decay = options.take("beta_2_decay", -0.8);
  const double leastSquare = options.take("epsilon_1", 1e-30);
  const double leastSize = options.take("epsilon_2", 1e-3);
  const double threshold = options.take("clip_threshold", 1.0);
  options.take("relative_step", true);  // Keras limits the rate in the same way without it
  return {factoredSlots, [=](WeightUpdate& at, const UpdateClock& clock) {
            const auto rootMeanSquare = [](const Tensor& x) { return sqrt(mean(square(x))); };
            const auto blend = [share = power(clock.step, decay)](Tensor& average, const Tensor& value) {
              return average = average * (1 - share) + value * share;
            };
            const Tensor squares = square(at.gradient) + leastSquare;
            if (at.weight.rank() < 2) {
              blend(at.slots[2], squares);
            } else {
              const Tensor rows = blend(at.slots[0], mean(squares, {-1}));
              const Tensor columns = blend(at.slots[1], mean(squares, {-2}));
              at.slots[2] = expandDims(rows / mean(rows, {-1}, true), -1) * expandDims(columns, -2);
            }
            const Tensor descent = at.gradient / sqrt(at.slots[2]);
            const Tensor rate = maximum(rootMeanSquare(at.weight), leastSize) * minimum(clock.rate, rsqrt(clock.step));
            at.weight = at.weight - descent * (rate / maximum(rootMeanSquare(descent) / threshold, 1));
          }};
}

class MuonMethod {
 public:
  explicit MuonMethod(OptionReader& options)
      : adam_(options, "adam_"),
        adamDecay_(options.takeOrNull("adam_weight_decay", 0.004).value_or(0)),
        adamRatio_(options.take("adam_lr_ratio", 1.0)),
        decay_(options.takeOrNull("weight_decay", 0.004).value_or(0)),
        excluded_(options.takeList<std::string>("exclude_layers")),
        excludesEmbeddings_(options.take("exclude_embeddings", true)),
        factors_{options.take("muon_a", 3.4445), options.take("muon_b", -4.775), options.take("muon_c", 2.0315)},
        momentum_(options.takeFraction("momentum", 0.95)),
        rounds_(options.take("ns_steps", 5)),
        nesterov_(options.take("nesterov", true)),
        rmsRate_(options.takeOrNull("rms_rate", 0.2)) {
    constexpr int mostRounds = 100;
    if (rounds_ < 0 || rounds_ > mostRounds) fail<ValueError>("ns_steps must be from 0 to {}", mostRounds);
    for (const std::string& part : excluded_) {
      if (part.find_first_of(R"(\.^$*+?()[]{}|)") == std::string::npos) continue;
      fail<ValueError>("lamina takes parts of names for exclude_layers, not a pattern such as {}", quote(part));
    }
  }

  SlotGroups slots(const Shape& weight, std::string_view path) const {
    return {std::vector<OptimizerSlot>(followsAdam(weight, path) ? 2 : 1, {{weight}})};
  }

  void operator()(WeightUpdate& at, const UpdateClock& clock) const {
    const Shape shape = at.weight.shape();
    const bool isAdam = followsAdam(shape, at.path);
    at.weight = at.weight - at.weight * (clock.rate * (isAdam ? adamDecay_ : decay_));
    if (isAdam) return adam_.takeAdamStep(at, clock.rate * adamRatio_, clock.step);
    const Tensor& velocity = at.slots[0] = at.slots[0] * momentum_ + at.gradient;
    const double scale = rmsRate_ ? *rmsRate_ * std::sqrt(std::max(shape[0].value(), shape[1].value())) : 1;
    at.weight =
        at.weight - orthogonalized(nesterov_ ? at.gradient + velocity * momentum_ : velocity) * (clock.rate * scale);
  }

 private:
  bool followsAdam(const Shape& weight, std::string_view path) const {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    const bool isEmbedding = !std::ranges::search(path, std::string_view("embedding"), {}, lower).empty();
    return weight.rank() != 2 || (excludesEmbeddings_ && isEmbedding) ||
           std::ranges::any_of(excluded_,
                               [&](const std::string& part) { return path.find(part) != std::string::npos; });
  }

  /// By the iteration of Newton and Schulz.
  Tensor orthogonalized(Tensor x) const {
    const auto turned = [](const Tensor& matrix) { return transpose(matrix, {1, 0}); };
    if (x.shape()[0].value() > x.shape()[1].value()) return turned(orthogonalized(turned(x)));
    x = x / (euclideanNorm(x) + 1e-7);
    for (int round = 0; round < rounds_; ++round) {
      const Tensor gram = matmul(x, turned(x));
      x = x * factors_[0] + matmul(gram * factors_[1] + matmul(gram * factors_[2], gram), x);
    }
    return x;
  }

  Moments adam_;
  double adamDecay_;
  double adamRatio_;
  double decay_;
  std::vector<std::string> excluded_;
  bool excludesEmbeddings_;
  std::array<double, 3> factors_;
  double momentum_;
  int rounds_;
  bool nesterov_;
  std::optional<double> rmsRate_;
};

Method muon(OptionReader& options) {
  const MuonMethod method(options);
  return {std::bind_front(&MuonMethod::slots, method), method};
}

/// The weight lies between a point that takes plain steps, which is the first slot, and the mean of all such points.
Method scheduleFree(OptionReader& options) {
  const Moments moments(options, "", 1e-8);
  const int warmup = options.take("warmup_steps", 0);
  return {[](const Shape& weight, std::string_view) { return SlotGroups{{{{weight}, std::nullopt}, {{weight}}}}; },
          [=](WeightUpdate& at, const UpdateClock& clock) {
            const Tensor rate = warmup > 0 ? clock.rate * minimum(clock.step / warmup, 1) : clock.rate;
            Tensor average = (at.weight - at.slots[0] * (1 - moments.beta1)) / moments.beta1;
            const Tensor descent = at.gradient * rate / moments.trackSpread(at, clock.step);
            const Tensor& point = at.slots[0] = at.slots[0] - descent;
            average = average + (point - average) / clock.step;
            at.weight = point * (1 - moments.beta1) + average * moments.beta1;
          }};
}

const std::map<std::string, Method (*)(OptionReader&)>& methodsByClass() {
  static const std::map<std::string, Method (*)(OptionReader&)> methods{
      {"SGD", sgd},         {"Adam", adam},
      {"AdamW", adam},      {"Adamax", adamax},
      {"Nadam", nadam},     {"RMSprop", rmsprop},
      {"Adagrad", adagrad}, {"Adadelta", adadelta},
      {"Lion", lion},       {"Ftrl", ftrl},
      {"Lamb", lamb},       {"Adafactor", adafactor},
      {"Muon", muon},       {"ScheduleFreeAdamW", scheduleFree}};
  return methods;
}

}  // namespace

std::vector<std::string> optimizerClasses() {
  std::vector<std::string> names;
  for (const auto& entry : methodsByClass()) names.push_back(entry.first);
  return names;
}

UpdateMethod updateMethodOf(const std::string& className, OptionReader& options) {
  if (!methodsByClass().contains(className)) {
    fail<ValueError>("lamina has only {}{}", fmt::join(optimizerClasses(), ", "),
                     didYouMean(className, optimizerClasses()));
  }
  return methodsByClass().at(className)(options);
}

}  // namespace lamina::detail
