#include "keras/dialects/compile_config.hpp"

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/structure.hpp"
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
  // Scaling the loss only keeps float16 gradients from vanishing.
  if (name.find("LossScaleOptimizer") != std::string::npos && name.find('.') == std::string::npos) {
    return readOptimizer(config.at("inner_optimizer"));
  }
  if (config.contains("is_legacy_optimizer")) name = name.substr(name.rfind('>') + 1);  // tf.keras registers its own
  if (config.contains("lr")) config.set("learning_rate", config.at("lr"));
  const bool decaysRate = config.get("decay", 0.0) != 0 && name != "Nadam" && !config.at("learning_rate").isConfig();
  if (decaysRate) {
    config.set(
        "learning_rate",
        schedules::InverseTimeDecay(config.get<double>("learning_rate"), 1, config.get<double>("decay")).saved());
  }
  if (decaysRate || config.get("decay", 0.0) == 0) config.erase("decay");
  for (const char* key : {"lr", "jit_compile", "is_legacy_optimizer"}) config.erase(key);
  if (const auto rate = config.get<ConfigValue>("learning_rate", {}); rate.isConfig()) {
    config.set("learning_rate", Config{{"module", "keras.optimizers.schedules"},
                                       {"class_name", classOf(rate.config())},
                                       {"config", rate.config().at("config")}});
  }
  return {name, config};
}

bool isObject(const ConfigValue& saved) { return saved.isConfig() && saved.config().contains("class_name"); }

bool standsForMeasure(const ConfigValue& saved) {
  return saved.isText() || (isObject(saved) && tupleItems(saved) == nullptr);
}

/// Keras 3 saves the function as an object, and tf.keras by name, as it does any metric that was given by name.
template <class Kind>
Kind wrappedFunction(Config config) {
  const auto function = config.get("fn", config.at("name"));
  if (!function.isText()) return {"MeanMetricWrapper", config};
  config.erase("fn");
  if (function == "cosine_similarity" || function == "cosine_proximity")
    return {"CosineSimilarity", config};  // not the loss
  config.set(
      "fn",
      Config{
          {"module", "builtins"}, {"class_name", "function"}, {"config", function}, {"registered_name", "function"}});
  return {"MeanMetricWrapper", config};
}

template <class Kind>
Kind readMeasure(const ConfigValue& saved) {
  if (saved.isText()) return saved.text();
  const ConfigValue& options = saved.config().at("config");
  if (options.isText()) return options.text();  // a function
  const std::string name = classOf(saved.config());
  Config config = options.config();
  if (name == "MeanMetricWrapper") return wrappedFunction<Kind>(std::move(config));
  if (config.get<std::string>("reduction", "") == "auto") config.erase("reduction");
  config.erase("fn");
  // Keras saves these as a tensor, but loads only a list.
  if (const auto weights = config.get<ConfigValue>("label_weights", {}); weights.isConfig()) {
    config.set("label_weights", weights.config().at("config").config().at("value"));
  }
  return {name, config};
}

/// The elements of a list or a tuple, and anything else as the only one.
ConfigValue::List itemsOf(const ConfigValue& saved) {
  if (const ConfigValue* items = tupleItems(saved)) return items->list();
  if (saved.isNull()) return {};
  return saved.isList() ? saved.list() : ConfigValue::List{saved};
}

/// A value for each output of a model whose outputs are lists and dicts inside each other. One may stand for several.
void spreadOver(const ConfigValue& form, const ConfigValue& saved, ConfigValue::List& values) {
  if (form.isNull()) return values.push_back(saved);
  const bool isShared = saved.isNull() || saved.isNumber() || standsForMeasure(saved);
  if (form.isConfig()) {
    for (const auto& [key, inner] : form.config())
      spreadOver(inner, isShared ? saved : saved.config().get<ConfigValue>(key, {}), values);
    return;
  }
  const ConfigValue::List items = isShared ? ConfigValue::List(form.list().size(), saved) : itemsOf(saved);
  if (items.size() != form.list().size())
    fail<ValueError>("a list does not fit {}", countOf(form.list().size(), "output"));
  for (std::size_t index = 0; index < items.size(); ++index) spreadOver(form.list()[index], items[index], values);
}

/// A value for each output, from a dict by name or a list in order. Null where a dict has none.
ConfigValue::List byOutput(const ConfigValue& saved, const Model& model) {
  const std::vector<std::string> names = distinctOutputNames(model);
  const ConfigValue& form = ModelGraph::of(model).outputForm();
  ConfigValue::List values;
  const bool isFlat = saved.isConfig() && !isObject(saved) ? !form.isConfig() : itemsOf(saved).size() == names.size();
  if (!form.isNull() && !isFlat) return spreadOver(form, saved, values), values;
  values.resize(names.size());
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

/// An `.h5` file has the name under which a metric is logged, which starts with its output's.
Metric withoutPrefix(const Metric& metric, const std::string& prefix) {
  Config config = metric.config().value_or(Config());
  const auto name = config.get<std::string>("name", "");
  if (!name.starts_with(prefix)) return metric;
  config.set("name", name.substr(prefix.size()));
  return {metric.name(), config};
}

std::vector<Metric> readMetrics(const ConfigValue& saved, const Model& model, bool isFromH5) {
  const std::vector<std::string> names = distinctOutputNames(model);
  std::vector<Metric> metrics;
  const ConfigValue::List items = itemsOf(saved);
  if ((names.size() == 1 || isFromH5 || items.empty()) && std::ranges::all_of(items, standsForMeasure)) {
    for (const ConfigValue& item : items) metrics.push_back(readMeasure<Metric>(item));
    return metrics;
  }
  const ConfigValue::List lists = byOutput(saved, model);
  for (std::size_t output = 0; output < names.size(); ++output) {
    for (const ConfigValue& item : itemsOf(lists[output])) {
      if (item.isNull()) continue;
      const auto metric = readMeasure<Metric>(item);
      const bool isPrefixed = isFromH5 && names.size() > 1;
      metrics.push_back((isPrefixed ? withoutPrefix(metric, names[output] + "_") : metric).forOutput(names[output]));
    }
  }
  return metrics;
}

CompileOptions readOptions(const Config& saved, const Model& model) {
  const auto entry = [&](std::string_view key) { return saved.get<ConfigValue>(key, {}); };
  const bool isFromH5 = saved.contains("optimizer_config");
  CompileOptions options;
  options.optimizer = readOptimizer(saved.get<ConfigValue>(isFromH5 ? "optimizer_config" : "optimizer", "rmsprop"));
  const ConfigValue loss = entry("loss");
  std::vector<Loss> losses;
  for (const ConfigValue& item : standsForMeasure(loss) ? ConfigValue::List{loss} : byOutput(loss, model)) {
    losses.push_back(item.isNull() ? Loss() : readMeasure<Loss>(item));
  }
  options.loss = losses;
  for (const ConfigValue& weight : byOutput(entry("loss_weights"), model)) {
    options.lossWeights.push_back(weight.isNull() ? 1 : weight.as<double>());
  }
  options.metrics = readMetrics(entry("metrics"), model, isFromH5);
  options.weightedMetrics = readMetrics(entry("weighted_metrics"), model, isFromH5);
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
  if (keys.empty()) return packOutputs(values, ModelGraph::of(model));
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
  Compilation compilation;
  compilation.options.optimizer = RMSprop();
  try {
    compilation.options = readOptions(saved.config(), model);
  } catch (const Error& error) {
    compilation.stateProblem =
        fmt::format("the file's compile settings cannot be read ({}): give an optimizer and a loss", error.what());
  }
  setCompilation(model, std::move(compilation), OptimizerState());
}

std::optional<Config> writeCompileConfig(const Model& model) {
  const std::shared_ptr<const Compilation> compilation = ModelGraph::of(model).compilation().get();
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
