#include "training/loss_functions.hpp"

#include <lamina/core/ops.hpp>

#include "core/backpropagation.hpp"
#include "core/ids.hpp"
#include "core/spelling.hpp"
#include "layers/naming.hpp"
#include "training/ctc_loss.hpp"

#include <cctype>
#include <limits>
#include <map>
#include <numbers>

namespace lamina::detail {

using namespace ops;

namespace {

constexpr float epsilon = 1e-7F;

// The target is `t` and the prediction `p` throughout.
using Plain = Tensor (*)(const Tensor& t, const Tensor& p);

Tensor lastMean(const Tensor& x) { return mean(x, {-1}); }

/// Unlike `clip`, it passes a gradient at the limits themselves.
Tensor clipped(const Tensor& x, float low, float high) { return minimum(maximum(x, low), high); }
Tensor asProbability(const Tensor& p) { return clipped(p, epsilon, 1 - epsilon); }

/// Labels of 0 and 1 stand for -1 and 1.
Tensor hinges(const Tensor& t, const Tensor& p) {
  return maximum(1 - where(all(logicalOr(equal(t, 0), equal(t, 1))), t * 2 - 1, t) * p, 0);
}

const std::map<std::string, Plain>& plainLosses() {
  using T = const Tensor&;
  static const std::map<std::string, Plain> losses{
      {"mean_squared_error", [](T t, T p) { return lastMean(square(p - t)); }},
      {"mean_absolute_error", [](T t, T p) { return lastMean(abs(p - t)); }},
      {"mean_absolute_percentage_error",
       [](T t, T p) { return lastMean(abs(p - t) / maximum(abs(t), epsilon)) * 100; }},
      {"mean_squared_logarithmic_error",
       [](T t, T p) { return lastMean(square(log1p(maximum(p, epsilon)) - log1p(maximum(t, epsilon)))); }},
      {"log_cosh", [](T t, T p) { return lastMean(p - t + softplus((t - p) * 2) - std::numbers::ln2); }},
      {"poisson", [](T t, T p) { return lastMean(p - t * log(p + epsilon)); }},
      {"hinge", [](T t, T p) { return lastMean(hinges(t, p)); }},
      {"squared_hinge", [](T t, T p) { return lastMean(square(hinges(t, p))); }},
      {"categorical_hinge", [](T t, T p) { return maximum(max((1 - t) * p, {-1}) - sum(t * p, {-1}) + 1, 0); }},
      {"kl_divergence", [](T t, T p) {
         const Tensor wanted = clipped(t, epsilon, 1);
         return sum(wanted * log(wanted / clipped(p, epsilon, 1)), {-1});
       }}};
  return losses;
}

struct Crossentropy {
  explicit Crossentropy(OptionReader& options)
      : fromLogits(options.take("from_logits", false)),
        smoothing(options.take("label_smoothing", 0.0F)),
        axis(options.take("axis", -1)) {}

  Tensor smoothed(const Tensor& t, Dim classes) const {
    return smoothing == 0 ? t : t * (1 - smoothing) + smoothing / static_cast<float>(classes.value());
  }

  // As in Keras, a last softmax or sigmoid is undone, which spares the clipping that would stop the gradient. It takes
  // the logits of either, even where the loss then applies the other.
  static std::optional<Tensor> logitsOf(const Tensor& p) {
    const std::optional<Tensor> logits = logitsOfSoftmax(p);
    return logits ? logits : logitsOfSigmoid(p);
  }

  std::optional<Tensor> classLogits(const Tensor& p) const {
    const std::optional<Tensor> undone = logitsOf(p);
    return undone || !fromLogits ? undone : p;
  }

  static Tensor binary(const Tensor& t, const Tensor& p, bool areLogits) {
    const std::optional<Tensor> undone = logitsOf(p);
    if (undone || areLogits) return t * softplus(-undone.value_or(p)) + (1 - t) * softplus(undone.value_or(p));
    return -(t * log(asProbability(p)) + (1 - t) * log(1 - asProbability(p)));
  }

  Tensor shares(const Tensor& p) const { return asProbability(p / sum(p, {axis}, true)); }

  bool fromLogits;
  float smoothing;
  int axis;
};

Scorer binaryCrossentropy(OptionReader& options) {
  return onEqualShapes([with = Crossentropy(options)](const Tensor& t, const Tensor& p) {
    return mean(Crossentropy::binary(with.smoothed(t, 2), p, with.fromLogits), {with.axis});
  });
}

Scorer categoricalCrossentropy(OptionReader& options) {
  return onEqualShapes([with = Crossentropy(options)](const Tensor& t, const Tensor& p) {
    const std::optional<Tensor> logits = with.classLogits(p);
    const Tensor logs = logits ? logSoftmax(*logits, with.axis) : log(with.shares(p));
    return -sum(with.smoothed(t, p.shape()[with.axis]) * logs, {with.axis});
  });
}

Scorer sparseCrossentropy(OptionReader& options) {
  const auto ignored = options.take<std::optional<int>>("ignore_class", {});
  return [ignored, with = Crossentropy(options)](const Tensor& t, const Tensor& p) {
    const Tensor logits = moveAxis(with.classLogits(p).value_or(log(asProbability(p))), with.axis, -1);
    const Tensor labels = labelsFor(t.rank() == p.rank() ? moveAxis(t, with.axis, -1) : t, logits);
    const Tensor isLabel = equal(expandDims(labels, -1), arange(logits.shape().back()));
    Scores scores(-sum(where(isLabel, logSoftmax(logits), 0), {-1}));
    if (ignored) scores.mask = notEqual(labels, *ignored);
    scores.labelsAreValid = areClasses(scores.mask ? where(*scores.mask, labels, 0) : labels, logits);
    return scores;
  };
}

Scorer fittingCrossentropy(OptionReader& /*options*/) {
  return [](const Tensor& t, const Tensor& p) {
    constexpr std::array byLabelling{binaryCrossentropy, sparseCrossentropy, categoricalCrossentropy};
    OptionReader defaults({});
    return byLabelling.at(static_cast<std::size_t>(labellingOf(t, p)))(defaults)(t, p);
  };
}

Scorer binaryFocal(OptionReader& options) {
  const bool balances = options.take("apply_class_balancing", false);
  const float alpha = options.take("alpha", 0.25F);
  const float gamma = options.take("gamma", 2.0F);
  return onEqualShapes([=, with = Crossentropy(options)](const Tensor& target, const Tensor& prediction) {
    const Tensor t = with.smoothed(target, 2);
    const Tensor p = with.fromLogits ? sigmoid(prediction) : prediction;
    const Tensor focal = power(1 - (t * p + (1 - t) * (1 - p)), gamma) * Crossentropy::binary(t, p, false);
    return mean(balances ? focal * (t * alpha + (1 - t) * (1 - alpha)) : focal, {with.axis});
  });
}

Scorer categoricalFocal(OptionReader& options) {
  std::vector<float> alphas = options.takeList<float>("alpha");
  if (alphas.empty()) alphas = {0.25F};
  const float gamma = options.take("gamma", 2.0F);
  return onEqualShapes([=, with = Crossentropy(options)](const Tensor& t, const Tensor& prediction) {
    const Tensor p = with.shares(with.fromLogits ? softmax(prediction, with.axis) : prediction);
    const Tensor weights = power(1 - p, gamma) * Tensor({alphas.size()}, alphas);
    return -sum(weights * with.smoothed(t, p.shape().back()) * log(p), {with.axis});
  });
}

Scorer huber(OptionReader& options) {
  return onEqualShapes([delta = options.take("delta", 1.0F)](const Tensor& t, const Tensor& p) {
    const Tensor error = abs(p - t);
    return lastMean(where(lessEqual(error, delta), square(error) * 0.5F, (error - delta / 2) * delta));
  });
}

Scorer cosineSimilarity(OptionReader& options) {
  return onEqualShapes([axis = options.take("axis", -1)](const Tensor& t, const Tensor& p) {
    const auto unit = [axis](const Tensor& x) {
      return x * rsqrt(maximum(sum(square(x), {axis}, true), epsilon * epsilon));
    };
    return -sum(unit(t) * unit(p), {axis});
  });
}

Scorer dice(OptionReader& options) {
  return onEqualShapes([axes = options.takeList<int>("axis")](const Tensor& t, const Tensor& p) {
    return 1 - sum(t * p, axes) * 2 / (sum(t, axes) + sum(p, axes) + epsilon);
  });
}

Scorer tversky(OptionReader& options) {
  const float alpha = options.take("alpha", 0.5F);
  const float beta = options.take("beta", 0.5F);
  return onEqualShapes([=, axes = options.takeList<int>("axis")](const Tensor& t, const Tensor& p) {
    const Tensor shared = sum(t * p, axes);
    return 1 - shared / (shared + sum(t * (1 - p), axes) * alpha + sum((1 - t) * p, axes) * beta + epsilon);
  });
}

Scorer circle(OptionReader& options) {
  const float gamma = options.take("gamma", 80.0F);
  const float margin = options.take("margin", 0.4F);
  return [=, skipsItself = options.take("remove_diagonal", true)](const Tensor& t, const Tensor& p) {
    if (p.rank() != 2) fail<ShapeError>("it needs an embedding for each sample, but got the shape {}", p.shape());
    const auto areEqual = [](const Tensor& x) { return equal(expandDims(x, -1), x); };
    const Tensor areAlike = areEqual(labelsFor(t, p));
    const Tensor distances = maximum(1 - matmul(p, transpose(p, {1, 0})), 0);
    const auto pooled = [&](const Tensor& pairs, const Tensor& weights, const Tensor& excess) {
      return logSumExp(where(pairs, maximum(weights, 0) * excess * gamma, -1e30F), {1});
    };
    const Tensor partners = skipsItself ? logicalAnd(areAlike, logicalNot(areEqual(arange(p.shape()[0])))) : areAlike;
    Scores scores(softplus(pooled(partners, margin + distances, distances - margin) +
                           pooled(logicalNot(areAlike), 1 + margin - distances, 1 - margin - distances)));
    scores.mask = greater(scores.values, 0);
    return scores;
  };
}

Scorer generalizedCrossentropy(OptionReader& options) {
  const float q = options.take("q", 0.5F);
  if (!(q > 0 && q < 1)) fail<ValueError>("q must be between 0 and 1, but got {}", q);
  return [q](const Tensor& t, const Tensor& p) {
    const Tensor labels = labelsFor(t, p);
    Scores scores((1 - power(sum(p * equal(expandDims(labels, -1), arange(p.shape().back())), {-1}), q)) / q);
    scores.labelsAreValid = areClasses(labels, p);
    return scores;
  };
}

const std::map<std::string, Scorer (*)(OptionReader&)>& lossesWithOptions() {
  static const std::map<std::string, Scorer (*)(OptionReader&)> losses{
      {"crossentropy", fittingCrossentropy},
      {"binary_crossentropy", binaryCrossentropy},
      {"categorical_crossentropy", categoricalCrossentropy},
      {"sparse_categorical_crossentropy", sparseCrossentropy},
      {"binary_focal_crossentropy", binaryFocal},
      {"categorical_focal_crossentropy", categoricalFocal},
      {"categorical_generalized_cross_entropy", generalizedCrossentropy},
      {"circle", circle},
      {"ctc", [](OptionReader& /*options*/) { return Scorer(ctcLoss); }},
      {"dice", dice},
      {"tversky", tversky},
      {"huber", huber},
      {"cosine_similarity", cosineSimilarity}};
  return losses;
}

/// Matches (n,) with (n, 1) as the latter, and other shapes without their last 1.
void alignRanks(Tensor& one, Tensor& other) {
  Tensor& longer = one.rank() > other.rank() ? one : other;
  Tensor& shorter = one.rank() > other.rank() ? other : one;
  if (longer.rank() != shorter.rank() + 1 || longer.shape().back() != 1) return;
  if (shorter.rank() == 1) {
    shorter = expandDims(shorter, -1);
  } else {
    longer = squeeze(longer, -1);
  }
}

}  // namespace

std::string canonicalName(const std::string& name) {
  static const std::map<std::string, std::string> aliases{{"mse", "mean_squared_error"},
                                                          {"mae", "mean_absolute_error"},
                                                          {"mape", "mean_absolute_percentage_error"},
                                                          {"msle", "mean_squared_logarithmic_error"},
                                                          {"bce", "binary_crossentropy"},
                                                          {"kld", "kl_divergence"},
                                                          {"kullback_leibler_divergence", "kl_divergence"},
                                                          {"logcosh", "log_cosh"},
                                                          {"log_cosh_error", "log_cosh"},
                                                          {"huber_loss", "huber"},
                                                          {"fbeta_score", "f_beta_score"},
                                                          {"acc", "accuracy"},
                                                          {"ce", "crossentropy"}};
  std::string lower = name;
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (lower == "accuracy" || lower == "crossentropy") return lower;  // Keras takes these two in any case
  std::string snake = snakeCase(name);
  const auto alias = aliases.find(aliases.contains(lower) ? lower : snake);
  if (alias != aliases.end()) snake = alias->second;
  return snake;
}

Scorer findLossFunction(const std::string& name, OptionReader& options) {
  if (lossesWithOptions().contains(name)) return lossesWithOptions().at(name)(options);
  return plainLosses().contains(name) ? onEqualShapes(plainLosses().at(name)) : nullptr;
}

std::vector<std::string> lossNames() {
  std::vector<std::string> names{"mse", "mae", "mape", "msle"};
  for (const auto& entry : plainLosses()) names.push_back(entry.first);
  for (const auto& entry : lossesWithOptions()) names.push_back(entry.first);
  return names;
}

Scorer scorerOf(const Loss& loss, OptionReader& options) {
  if (loss.result()) throw ValueError("a metric with state cannot be minimised");
  if (loss.function()) return onAlignedRanks(loss.function());
  Scorer scorer = findLossFunction(canonicalName(loss.name()), options);
  if (!scorer) fail<ValueError>("lamina has no such loss{}", didYouMean(canonicalName(loss.name()), lossNames()));
  return scorer;
}

Tensor valuesOf(const Scores& scores) {
  Tensor values = scores.mask ? where(*scores.mask, scores.values, 0.0F) : scores.values;
  if (!scores.labelsAreValid) return values;
  if (!scores.labelsAreValid->hasValues()) {
    return where(*scores.labelsAreValid, values, std::numeric_limits<float>::quiet_NaN());
  }
  if (!scores.labelsAreValid->values<bool>()[0]) throw ValueError("a target is not the number of a class");
  return values;
}

Scorer onAlignedRanks(std::function<Tensor(const Tensor&, const Tensor&)> function) {
  return [function = std::move(function)](const Tensor& target, const Tensor& prediction) {
    Tensor t = cast(target, DType::Float32);
    Tensor p = cast(prediction, DType::Float32);
    alignRanks(t, p);
    return Scores(cast(function(t, p), DType::Float32));
  };
}

Scorer onEqualShapes(std::function<Tensor(const Tensor&, const Tensor&)> function) {
  return onAlignedRanks([function = std::move(function)](const Tensor& t, const Tensor& p) {
    if (t.shape() != p.shape()) {
      fail<ShapeError>("it needs targets of the predictions' shape {}, but got {}", p.shape(), t.shape());
    }
    return function(t, p);
  });
}

Labelling labellingOf(const Tensor& target, const Tensor& prediction) {
  if (prediction.rank() == 1 || prediction.shape().back() == 1) return Labelling::Binary;
  return target.rank() < prediction.rank() || target.shape().back() == 1 ? Labelling::Sparse : Labelling::OneHot;
}

Tensor labelsFor(const Tensor& target, const Tensor& prediction) {
  const Shape shape = prediction.shape().slice(0, -1);
  if (target.shape() != shape && target.shape() != shape + Shape{1}) {
    fail<ShapeError>("it needs a class number for each row of the predictions {}, but got targets of the shape {}",
                     prediction.shape(), target.shape());
  }
  // Not `toIds`, which would throw in just one process of a cluster.
  const Tensor labels = cast(target, DType::Int64);
  constexpr std::int64_t noClass = std::numeric_limits<std::int64_t>::min();
  return reshape(target.dtype() == DType::Float32 ? where(mayBeIds(target), labels, noClass) : labels, shape);
}

Tensor areClasses(const Tensor& labels, const Tensor& prediction) {
  return all(logicalAnd(greaterEqual(labels, 0), less(labels, prediction.shape().back().value())));
}

Tensor alignWeights(Tensor weights, const Shape& values) {
  const Shape given = weights.shape();
  while (weights.rank() > values.rank() && weights.shape().back() == 1) weights = squeeze(weights, -1);
  while (weights.rank() < values.rank()) weights = expandDims(weights, -1);
  for (int axis = 0; axis < weights.rank(); ++axis) {
    if (axis < values.rank() && (weights.shape()[axis] == 1 || weights.shape()[axis] == values[axis])) continue;
    fail<ShapeError>("weights or a mask of the shape {} do not fit its values, of the shape {}", given, values);
  }
  return broadcastTo(cast(weights, DType::Float32), values);
}

}  // namespace lamina::detail

template <>
lamina::Tensor lamina::Loss::operator()(const Tensor& target, const Tensor& prediction) const {
  return detail::withContext("the loss " + detail::quote(name()), [&] {
    detail::OptionReader options(config().value_or(Config()));
    const detail::Scorer scorer = scorerOf(*this, options);
    options.finish({"name", "dtype", "fn", "reduction"});
    return valuesOf(scorer(target, prediction));
  });
}
