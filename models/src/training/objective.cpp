#include "training/objective.hpp"

#include <lamina/core/ops.hpp>

#include "core/tensor_access.hpp"
#include "layers/naming.hpp"
#include "training/update_rule.hpp"

#include <algorithm>
#include <ranges>

namespace lamina::detail {

using namespace ops;

namespace {

Tensor divideOrZero(const Tensor& dividend, const Tensor& divisor) {
  return dividend * where(equal(divisor, 0), 0, 1 / divisor);
}

/// A batch's mean counts for as much as it has samples.
Objective::Tally meanOverSamples(std::string name, const Tensor& term, const Tensor& samples, const Share& share) {
  const Tensor count = share.total(Tensor::full({}, static_cast<float>(samples.shape()[0].value())));
  return {std::move(name), stack({share.combine(term) * count, count}), ratioOf};
}

Shape broadcastShape(const Shape& left, const Shape& right) {
  return (TensorAccess::abstract({left}) + TensorAccess::abstract({right})).shape();
}

/// The mean of all the values that layers give under each name.
void tallyAdded(const AddedMeasures& additions, const Share& share, Objective::Traced& traced) {
  std::map<std::string, Tensor> sums;
  for (const auto& [name, values] : additions.metrics) {
    const Tensor count = Tensor::full({}, static_cast<float>(values.shape().elementCount()));
    Tensor& total = sums.try_emplace(name, Tensor::zeros({2})).first->second;
    total = total + stack({sum(cast(values, DType::Float32)), count});
  }
  for (const auto& [name, total] : sums) {
    if (name == "loss" || std::ranges::count(traced.tallies, name, &Objective::Tally::name) != 0) {
      fail<ValueError>("two metrics are named {}", quote(name));
    }
    traced.tallies.push_back({name, share.total(total), ratioOf});
  }
}

template <class Names, class Projection = std::identity>
std::size_t placeOfOutput(const Names& outputs, const std::string& name, Projection nameOf = {}) {
  const auto found = std::ranges::find(outputs, name, nameOf);
  if (found == outputs.end()) {
    fail<ValueError>("the model has no output named {}, only {}", quote(name), std::views::transform(outputs, nameOf));
  }
  return found - outputs.begin();
}

}  // namespace

std::vector<std::string> distinctOutputNames(const Model& model) {
  std::vector<std::string> names = model.outputNames();
  std::map<std::string, long> counts;
  for (std::string& name : names) name = numberedName(name, counts[name]++);
  return names;
}

std::vector<Loss> lossesByOutput(const Model& model, const Losses& losses) {
  const std::vector<std::string> names = distinctOutputNames(model);
  const std::vector<Loss>& given = losses.list();
  const auto unnamed = std::ranges::count(given, "", &Loss::output);
  if (unnamed == 1 && given.size() == 1) return {names.size(), given[0]};
  if (unnamed == std::ssize(given) && given.size() == names.size()) return given;
  if (unnamed != 0) {
    fail<ValueError>("the model has {}, but got {} losses: give one, one for each, or name the output of each",
                     countOf(names.size(), "output"), given.size());
  }
  std::vector<Loss> byOutput(names.size());
  for (const Loss& loss : given) {
    if (std::exchange(byOutput[placeOfOutput(names, loss.output())], loss)) {
      fail<ValueError>("the output {} has two losses", quote(loss.output()));
    }
  }
  return byOutput;
}

void checkCompileOptions(const Model& model, const CompileOptions& options) {
  if (options.optimizer) UpdateRule{*options.optimizer};
  if (model.isBuilt()) Objective(model, options);
}

void Objective::Output::setLoss(const Loss& given) {
  lossName = "the loss " + quote(given.name());
  withContext(lossName, [&] {
    OptionReader options(given.config().value_or(Config()));
    loss = scorerOf(given, options);
    const bool namesReduction = given.config() && given.config()->contains("reduction");
    const auto mode = options.take<std::string>("reduction", namesReduction ? "none" : "mean");
    if (mode == "none") {
      reduction = Reduction::None;
    } else if (mode == "sum") {
      reduction = Reduction::Sum;
    } else if (mode == "mean_with_sample_weight") {
      reduction = Reduction::WeightedMean;
    } else if (mode != "mean" && mode != "sum_over_batch_size" && mode != "auto") {
      fail<ValueError>("lamina cannot train with the reduction {}", quote(mode));
    }
    options.finish({"name", "dtype", "fn"});
  });
}

Tensor Objective::Output::reduce(Scores scores, const Outcome& outcome, const Share& share, Shape& unreduced) const {
  if (!spreadOverSamples(scores, outcome)) return share.ofMean(scores.values);
  const Shape& shape = scores.values.shape();
  Tensor kept = Tensor::full(shape, 1);
  for (const Mask& mask : {outcome.mask, scores.mask}) {
    if (mask) kept = kept * alignWeights(*mask, shape);
  }
  const Tensor weights = outcome.sampleWeight ? kept * alignWeights(*outcome.sampleWeight, shape) : kept;
  Tensor total = share.ofSum(sum(scores.values * weights));
  if (reduction == Reduction::None) {
    unreduced = broadcastShape(unreduced, shape);
    kept = Tensor::full(shape, 1);
  }
  if (reduction != Reduction::Sum)
    total = divideOrZero(total, share.total(sum(reduction == Reduction::WeightedMean ? weights : kept)));
  return total;
}

Objective::Objective(const Model& model, const CompileOptions& options) {
  const std::vector<Loss> losses = lossesByOutput(model, options.loss);
  if (!options.lossWeights.empty() && options.lossWeights.size() != losses.size()) {
    fail<ValueError>("the model has {}, but got {}", countOf(losses.size(), "output"),
                     countOf(options.lossWeights.size(), "loss weight"));
  }
  for (const std::string& name : distinctOutputNames(model)) {
    const std::size_t index = outputs_.size();
    Output& output = outputs_.emplace_back();
    output.name = name;
    if (losses[index]) output.setLoss(losses[index]);
    if (!options.lossWeights.empty()) output.lossWeight = options.lossWeights[index];
  }
  addMetrics(options.metrics, false);
  addMetrics(options.weightedMetrics, true);
}

void Objective::addMetrics(const std::vector<Metric>& metrics, bool weighted) {
  for (const Metric& metric : metrics) {
    const MetricRule rule = ruleOf(metric);
    std::span<Output> outputs = outputs_;
    if (!metric.output().empty()) outputs = outputs.subspan(placeOfOutput(outputs_, metric.output(), &Output::name), 1);
    for (Output& output : outputs) output.metrics.emplace_back(rule, weighted);
  }
}

void Objective::traceOutput(const Output& output, const Outcome& outcome, const Share& share, Traced& traced,
                            Shape& unreduced) const {
  const std::string prefix = outputs_.size() > 1 ? output.name + "_" : "";
  const auto noteCheck = [&](const Scores& scores) {
    if (!scores.labelsAreValid) return;
    traced.checks.push_back({equal(share.total(logicalNot(*scores.labelsAreValid)), 0),
                             fmt::format("a target for the output {} is not the number of one "
                                         "of its classes, which count from 0",
                                         quote(output.name))});
  };
  if (output.loss) {
    withContext(output.lossName, [&] {
      const Scores scores = output.loss(outcome.target, outcome.prediction);
      const Tensor loss = output.reduce(scores, outcome, share, unreduced);
      noteCheck(scores);
      traced.loss = traced.loss + loss * output.lossWeight;
      if (!prefix.empty()) traced.tallies.push_back(meanOverSamples(prefix + "loss", loss, outcome.prediction, share));
    });
  }
  for (const auto& metric : output.metrics) {
    const MetricRule& rule = metric.first;
    Outcome seen = outcome;
    if (!metric.second) seen.sampleWeight.reset();
    const Scores scores = withContext("the metric " + quote(rule.name), [&] { return rule.tally(seen); });
    noteCheck(scores);
    const auto isTaken = [&](const std::string& name) {
      return name == "loss" || std::ranges::count(traced.tallies, name, &Tally::name) != 0;
    };
    const std::string stem = prefix + (metric.second && isTaken(prefix + rule.name) ? "weighted_" : "") + rule.name;
    long number = 0;
    while (isTaken(numberedName(stem, number))) ++number;
    traced.tallies.push_back({numberedName(stem, number), share.total(scores.values), rule.result});
  }
}

Objective::Traced Objective::trace(const MaskedTensors& predictions, const Batch& batch, const AddedMeasures& additions,
                                   const Share& share) const {
  const Tensors& weights = batch.sampleWeight;
  const bool hasAllTargets = batch.targets.size() == outputs_.size();
  const auto needed = std::ranges::count_if(outputs_, &Output::needsTarget);
  if (!hasAllTargets && std::ssize(batch.targets) != needed) {
    fail<ValueError>("the model needs {}, but got {}", countOf(needed, "target"), batch.targets.size());
  }
  if (weights.size() > 1 && weights.size() != batch.targets.size()) {
    fail<ValueError>("got {} tensors of sample weights for {}", weights.size(),
                     countOf(batch.targets.size(), "target"));
  }
  if (additions.losses.empty() && std::ranges::none_of(outputs_, [](const Output& output) { return !!output.loss; })) {
    throw ValueError("the model has no loss: compile it with one");
  }

  Traced traced{Tensor::zeros({})};
  Shape unreduced;
  for (const Tensor& added : additions.losses) {
    traced.loss = traced.loss + share.ofMean(added.rank() == 0 ? added : mean(added));
    unreduced = broadcastShape(unreduced, added.shape());
  }
  std::size_t target = 0;
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    if (!hasAllTargets && !outputs_[index].needsTarget()) continue;
    Outcome outcome{batch.targets[target], predictions.values[index], {}, predictions.masks[index]};
    if (!weights.empty()) outcome.sampleWeight = weights[weights.size() == 1 ? 0 : target];
    withContext("the output " + quote(outputs_[index].name),
                [&] { traceOutput(outputs_[index], outcome, share, traced, unreduced); });
    ++target;
  }
  tallyAdded(additions, share, traced);
  traced.tallies.push_back(meanOverSamples("loss", traced.loss, batch.inputs[0], share));
  const Tensor count = Tensor::full({}, static_cast<float>(unreduced.elementCount()));
  traced.minimised = unreduced.rank() == 0 ? traced.loss : traced.loss * share.total(count);
  return traced;
}

}  // namespace lamina::detail
