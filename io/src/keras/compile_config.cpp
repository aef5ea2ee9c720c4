#include "keras/compile_config.hpp"

#include "core/fail.hpp"
#include "keras/canonical.hpp"
#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// A class of the user's own gets its module in front, so that it cannot pass for Keras' class of that name.
std::string classOf(const Config& object) {
  auto name = object.get<std::string>("class_name");
  const auto module =
      object.get<std::string>("module", object.get<std::string>("registered_name", "").empty() ? "keras" : "");
  if (!module.starts_with("keras") && !module.starts_with("tf_keras")) name = module + "." + name;
  return name;
}

Optimizer readOptimizer(const ConfigValue& saved) {
  if (saved.isText()) return saved.text();
  std::string name = classOf(saved.config());
  auto config = saved.config().get<Config>("config");
  if (config.contains("is_legacy_optimizer")) name = name.substr(name.rfind('>') + 1);  // tf.keras registers its own
  if (config.contains("lr")) config.set("learning_rate", config.at("lr"));
  if (config.get("decay", 0.0) == 0) config.erase("decay");
  for (const char* key : {"lr", "jit_compile", "is_legacy_optimizer"}) config.erase(key);
  if (const auto rate = config.get<ConfigValue>("learning_rate", {}); rate.isConfig()) {
    config.set("learning_rate", Config{{"module", "keras.optimizers.schedules"},
                                       {"class_name", classOf(rate.config())},
                                       {"config", rate.config().at("config")}});
  }
  return {name, config};
}

bool isObject(const ConfigValue& saved) { return saved.isConfig() && saved.config().contains("class_name"); }

bool isMeasure(const ConfigValue& saved) { return saved.isText() || (isObject(saved) && tupleItems(saved) == nullptr); }

template <class Kind>
Kind readMeasure(const ConfigValue& saved) {
  if (saved.isText()) return saved.text();
  const ConfigValue& options = saved.config().at("config");
  if (options.isText()) return options.text();  // a function
  const std::string name = classOf(saved.config());
  Config config = options.config();
  if (name == "MeanMetricWrapper") return config.get<std::string>("name");  // as tf.keras saves one given by name
  if (config.get<std::string>("reduction", "") == "auto") config.erase("reduction");
  config.erase("fn");
  return {name, config};
}

/// The elements of a list or a tuple, and anything else as the only one.
ConfigValue::List itemsOf(const ConfigValue& saved) {
  if (const ConfigValue* items = tupleItems(saved)) return items->list();
  if (saved.isNull()) return {};
  return saved.isList() ? saved.list() : ConfigValue::List{saved};
}

/// A value for each output, from a dict by name or a list in order. Null where a dict has none.
ConfigValue::List byOutput(const ConfigValue& saved, const std::vector<std::string>& names) {
  ConfigValue::List values(names.size());
  if (saved.isConfig() && !isObject(saved)) {
    for (const auto& [name, value] : saved.config()) {
      const auto found = std::ranges::find(names, name);
      if (found == names.end()) fail<ValueError>("the model has no output named {}", quote(name));
      values[found - names.begin()] = value;
    }
  } else if (!saved.isNull()) {
    values = itemsOf(saved);
    if (values.size() != names.size()) fail<ValueError>("a list does not fit {}", countOf(names.size(), "output"));
  }
  return values;
}

std::vector<Metric> readMetrics(const ConfigValue& saved, const std::vector<std::string>& names,
                                bool isFlatListShared) {
  std::vector<Metric> metrics;
  const ConfigValue::List items = itemsOf(saved);
  if ((names.size() == 1 || isFlatListShared || items.empty()) && std::ranges::all_of(items, isMeasure)) {
    for (const ConfigValue& item : items) metrics.push_back(readMeasure<Metric>(item));
    return metrics;
  }
  const ConfigValue::List lists = byOutput(saved, names);
  for (std::size_t output = 0; output < names.size(); ++output) {
    for (const ConfigValue& item : itemsOf(lists[output])) {
      metrics.push_back(readMeasure<Metric>(item).forOutput(names[output]));
    }
  }
  return metrics;
}

CompileOptions readOptions(const Config& saved, const Model& model) {
  const std::vector<std::string> names = distinctOutputNames(model);
  const auto entry = [&](std::string_view key) { return saved.get<ConfigValue>(key, {}); };
  const bool isFromH5 = saved.contains("optimizer_config");
  CompileOptions options;
  options.optimizer = readOptimizer(saved.get<ConfigValue>(isFromH5 ? "optimizer_config" : "optimizer", "rmsprop"));
  const ConfigValue loss = entry("loss");
  std::vector<Loss> losses;
  for (const ConfigValue& item : isMeasure(loss) ? ConfigValue::List{loss} : byOutput(loss, names)) {
    losses.push_back(item.isNull() ? Loss() : readMeasure<Loss>(item));
  }
  options.loss = losses;
  for (const ConfigValue& weight : byOutput(entry("loss_weights"), names)) {
    options.lossWeights.push_back(weight.isNull() ? 1 : weight.as<double>());
  }
  options.metrics = readMetrics(entry("metrics"), names, isFromH5);
  options.weightedMetrics = readMetrics(entry("weighted_metrics"), names, isFromH5);
  return options;
}

Config objectOf(const char* module, const std::string& className, const Config& config) {
  return {{"module", module}, {"class_name", className}, {"config", config}, {"registered_name", nullptr}};
}

template <class Kind>
ConfigValue writeMeasure(const char* module, const Kind& measure) {
  if (measure.config()) return objectOf(module, measure.name(), *measure.config());
  return measure ? ConfigValue(measure.name()) : ConfigValue();
}

/// In the form of the model's outputs: one alone, a list, or a dict.
ConfigValue likeOutputs(const ConfigValue::List& values, const Model& model) {
  if (std::ranges::all_of(values, &ConfigValue::isNull)) return {};
  const std::vector<std::string>& keys = ModelGraph::of(model).outputs().keys();
  if (keys.empty()) return values.size() == 1 ? values[0] : values;
  Config named;
  for (std::size_t output = 0; output < keys.size(); ++output) {
    if (!values[output].isNull()) named.set(keys[output], values[output]);
  }
  return named;
}

ConfigValue writeMetrics(const std::vector<Metric>& metrics, const Model& model) {
  ConfigValue::List lists;
  for (const std::string& name : distinctOutputNames(model)) {
    ConfigValue::List own;
    for (const Metric& metric : metrics) {
      if (metric.function() || (!metric.output().empty() && metric.output() != name)) continue;
      own.push_back(writeMeasure("keras.metrics", metric));
    }
    lists.push_back(own.empty() ? ConfigValue() : own);
  }
  return likeOutputs(lists, model);
}

}  // namespace

void readCompileConfig(const ConfigValue& saved, const Model& model) {
  if (saved.isNull() || (saved.isConfig() && saved.config().empty())) return;
  const auto compilation = std::make_shared<Compilation>();
  compilation->options.optimizer = RMSprop();
  try {
    compilation->options = readOptions(saved.config(), model);
  } catch (const Error& error) {
    compilation->stateProblem =
        fmt::format("the file's compile settings cannot be read ({}): give an optimizer and a loss", error.what());
  }
  ModelGraph::of(model).compilation() = compilation;
}

std::optional<Config> writeCompileConfig(const Model& model) {
  const std::shared_ptr<Compilation>& compilation = ModelGraph::of(model).compilation();
  if (!compilation || !compilation->stateProblem.empty()) return std::nullopt;
  const CompileOptions& options = compilation->options;
  try {
    checkCompileOptions(model, options);
  } catch (const Error&) {
    return std::nullopt;
  }
  // Without all of its losses, the model would silently learn something else.
  const bool isWhole = std::ranges::none_of(options.loss.list(), [](const Loss& loss) { return !!loss.function(); });
  ConfigValue::List losses;
  ConfigValue::List weights;
  for (const Loss& loss : lossesByOutput(model, options.loss)) {
    const double weight = options.lossWeights.empty() ? 1 : options.lossWeights[losses.size()];
    losses.push_back(isWhole ? writeMeasure("keras.losses", loss) : ConfigValue());
    weights.push_back(losses.back().isNull() ? ConfigValue() : weight);
  }
  const bool isWeighted = std::ranges::count(options.lossWeights, 1.0) != std::ssize(options.lossWeights);
  const Optimizer& optimizer = compilation->optimizer();
  return Config{{"optimizer", objectOf("keras.optimizers", optimizer.className(), optimizer.config())},
                {"loss", likeOutputs(losses, model)},
                {"loss_weights", isWeighted ? likeOutputs(weights, model) : ConfigValue()},
                {"metrics", writeMetrics(options.metrics, model)},
                {"weighted_metrics", writeMetrics(options.weightedMetrics, model)}};
}

}  // namespace lamina::detail
