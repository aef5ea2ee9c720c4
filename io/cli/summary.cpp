#include "core/fail.hpp"
#include "core/system.hpp"
#include "io/json.hpp"
#include "io/output_files.hpp"
#include "model_source.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace lamina::cli {
namespace {

ConfigValue describe(const std::vector<EndpointSummary>& endpoints) {
  ConfigValue::List list;
  for (const auto& [name, source] : endpoints) {
    list.emplace_back(Config{{"name", name},
                             {"shape", source.type ? ConfigValue(source.type->shape) : nullptr},
                             {"dtype", source.type ? ConfigValue(toString(source.type->dtype)) : nullptr}});
  }
  return list;
}

ConfigValue describeLayers(const ModelSummary& model, bool expands) {
  ConfigValue::List list;
  for (const LayerSummary& layer : model.layers) {
    if (model.className == "Sequential" && layer.family == "input") continue;  // as in Keras' `layers`
    std::set<std::string> seen;
    std::vector<std::string> inbound;
    for (const Connection& connection : layer.inbound) {
      if (seen.insert(connection.layer).second) inbound.push_back(connection.layer);
    }
    Config row{{"name", layer.name},
               {"class_name", layer.className},
               {"output_shapes", layer.outputShapes.empty() ? ConfigValue() : layer.outputShapes},
               {"params", layer.params},
               {"inbound", inbound},
               {"flops", layer.flops}};
    if (!layer.formula.empty()) row.set("formula", layer.formula);
    if (expands && layer.model) row.set("layers", describeLayers(*layer.model, true));
    list.emplace_back(std::move(row));
  }
  return list;
}

Config describe(const ModelSummary& model, bool expands) {
  return {{"name", model.name},
          {"saved_by", model.savedBy},
          {"total_params", model.totalParams},
          {"trainable_params", model.trainableParams},
          {"weight_bytes", model.weightBytes},
          {"batch_size", model.batchSize},
          {"activation_bytes", model.activationBytes},
          {"flops", model.flops},
          {"inputs", describe(model.inputs)},
          {"outputs", describe(model.outputs)},
          {"layers", describeLayers(model, expands)},
          {"problems", model.problems},
          {"hints", model.hints}};
}

TableOptions tableOptionsOf(const Arguments& arguments) {
  const std::string columns = detail::environmentVariable("COLUMNS");
  int width = detail::terminalWidth(stdout);
  std::from_chars(columns.data(), columns.data() + columns.size(), width);
  return {.width = std::max(width, 0),
          .expand = arguments.expand.value_or(false),
          .color = detail::isTerminal(stdout) && detail::environmentVariable("NO_COLOR").empty() &&
                   detail::environmentVariable("TERM") != "dumb"};
}

}  // namespace

void summary(const Arguments& arguments) {
  const ModelSummary model = summaryOf(arguments.model, loadOptionsOf(arguments));
  const TableOptions options = tableOptionsOf(arguments);
  fmt::print("{}",
             arguments.json ? detail::writeJson(describe(model, options.expand)) + '\n' : formatTable(model, options));
  reportProblems(model, arguments.model);
}

void plot(const Arguments& arguments) {
  for (const std::string& output : arguments.outputs) asUsage([&] { return detail::plotFormatOf(output); });
  const ModelSummary model = summaryOf(arguments.model, loadOptionsOf(arguments));
  const PlotOptions options{.expand = arguments.expand.value_or(true)};
  if (arguments.outputs.empty()) fmt::print("{}", formatDot(model, options));
  for (const std::string& output : arguments.outputs) savePlot(model, output, options);
  reportProblems(model, arguments.model);
}

}  // namespace lamina::cli
