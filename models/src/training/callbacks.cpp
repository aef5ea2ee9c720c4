#include <lamina/models/model.hpp>

#include "core/fail.hpp"
#include "layers/variable.hpp"
#include "models/monitor.hpp"
#include "training/metric_rule.hpp"

#include <algorithm>
#include <ranges>

namespace lamina {

using namespace detail;

namespace {

/// Without the number that Keras gives a name which is taken, as in "auc_1".
std::string_view withoutNumber(std::string_view name) {
  const std::size_t end = name.find_last_not_of("0123456789");
  return end != std::string_view::npos && end + 1 < name.size() && name[end] == '_' ? name.substr(0, end) : name;
}

/// By the compiled metric with the longest name that the logged one ends with, after "val_" or an output's name.
std::optional<bool> risesByMetrics(const CompileOptions& options, std::string_view logged) {
  logged = logged.substr(0, logged.rfind('['));
  std::optional<bool> found;
  std::size_t longest = 0;
  for (const std::vector<Metric>* metrics : {&options.metrics, &options.weightedMetrics}) {
    for (const Metric& metric : *metrics) {
      const MetricRule rule = ruleOf(metric);
      const std::string& name = rule.name;
      const auto names = [&](std::string_view log) { return log == name || log.ends_with("_" + name); };
      if (name.size() <= longest || !(names(logged) || names(withoutNumber(logged)))) continue;
      longest = name.size();
      found = rule.rises;
    }
  }
  return found;
}

}  // namespace

Monitor::Monitor(const TrainingRun& run, const std::string& name, MonitorMode mode) : rises_(mode == MonitorMode::Max) {
  const Logs& logs = run.logs;
  if (!logs.contains(name)) {
    fail<ValueError>("a callback monitors {}, but the logs have only {}", quote(name), std::views::keys(logs));
  }
  value_ = logs.at(name);
  if (mode != MonitorMode::Auto) return;
  const std::optional<bool> known =
      run.model.isCompiled() ? risesByMetrics(run.model.compileOptions(), name) : std::nullopt;
  rises_ = known.value_or(false);
  if (known) return;
  const auto endsWithAny = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](std::string_view ending) { return withoutNumber(name).ends_with(ending); });
  };
  rises_ = endsWithAny({"accuracy", "acc", "auc", "AUC", "precision", "recall", "similarity"});
  if (rises_ || endsWithAny({"loss", "error", "mse", "mae", "mape", "msle", "entropy", "hinge", "divergence"})) return;
  fail<ValueError>("a callback cannot tell whether {} should rise or fall: set its mode", quote(name));
}

void EarlyStopping::onTrainBegin(TrainingRun& /*run*/) { *this = EarlyStopping(options_); }

void EarlyStopping::onEpochEnd(TrainingRun& run) {
  const Monitor monitor(run, options_.monitor, options_.mode);
  if (run.epoch < options_.startFromEpoch) return;
  ++waited_;
  if (!monitor.beats(best_, options_.minDelta)) {
    run.stopTraining = run.stopTraining || waited_ >= options_.patience;
    return;
  }
  best_ = monitor.value();
  if (monitor.beats(options_.baseline, options_.minDelta)) waited_ = 0;
  if (!options_.restoreBestWeights) return;
  bestWeights_.clear();
  for (const auto& [name, value] : run.model.weights()) bestWeights_.push_back(value);
}

void EarlyStopping::onTrainEnd(TrainingRun& run) {
  const std::vector<HeldVariable> variables = variablesOf(run.model);
  Change change;
  for (std::size_t index = 0; index < bestWeights_.size(); ++index) {
    variables.at(index).variable->assign(bestWeights_[index], change);
  }
  change.commit();
}

ReduceLROnPlateau::ReduceLROnPlateau(ReduceLROnPlateauOptions options) : options_(std::move(options)) {
  if (!(options_.factor >= 0 && options_.factor < 1)) {
    fail<ValueError>("factor must be at least 0 and under 1, but got {}", options_.factor);
  }
}

void ReduceLROnPlateau::onTrainBegin(TrainingRun& run) {
  if (run.model.compileOptions().optimizer.value().learningRate().isSchedule()) {
    throw ValueError("ReduceLROnPlateau cannot change a learning rate that follows a schedule");
  }
  *this = ReduceLROnPlateau(options_);
}

void ReduceLROnPlateau::onEpochEnd(TrainingRun& run) {
  const double rate = run.logs["learning_rate"] = run.model.learningRate();
  const Monitor monitor(run, options_.monitor, options_.mode);
  if (cooling_ > 0) --cooling_;
  if (monitor.beats(best_, options_.minDelta)) {
    best_ = monitor.value();
    waited_ = 0;
  } else if (cooling_ == 0 && ++waited_ >= options_.patience && rate > options_.minLr) {
    run.model.setLearningRate(std::max(rate * options_.factor, options_.minLr));
    cooling_ = options_.cooldown;
    waited_ = 0;
  }
}

void LearningRateScheduler::onEpochBegin(TrainingRun& run) {
  if (run.model.compileOptions().optimizer.value().learningRate().isSchedule()) {
    throw ValueError("LearningRateScheduler cannot change a learning rate that follows a schedule");
  }
  run.model.setLearningRate(schedule_(run.epoch, run.model.learningRate()));
}

void LearningRateScheduler::onEpochEnd(TrainingRun& run) { run.logs["learning_rate"] = run.model.learningRate(); }

}  // namespace lamina
