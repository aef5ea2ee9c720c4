#include "models/summary.hpp"

#include "commands.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"

namespace lamina::cli {
namespace {

ConfigValue describeEnds(const std::vector<std::string>& names, const Symbols& symbols) {
  ConfigValue::List ends;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    ends.emplace_back(
        Config{{"name", names[index]}, {"shape", symbols[index].shape()}, {"dtype", toString(symbols[index].dtype())}});
  }
  return ends;
}

Config describe(const Model& model) {
  ConfigValue::List layers;
  for (const detail::LayerSummary& layer : detail::summarizeLayers(model)) {
    layers.emplace_back(Config{{"name", layer.name},
                               {"class_name", layer.className},
                               {"output_shapes", layer.outputShapes},
                               {"params", layer.params},
                               {"inbound", layer.inbound}});
  }
  return {{"name", model.name()},
          {"total_params", model.paramCount()},
          {"trainable_params", model.trainableParamCount()},
          {"inputs", describeEnds(model.inputNames(), model.inputs())},
          {"outputs", describeEnds(model.outputNames(), model.outputs())},
          {"layers", std::move(layers)}};
}

}  // namespace

void summary(const Arguments& arguments) {
  const LoadOptions options = loadOptionsOf(arguments);
  const Model model =
      arguments.weights.empty() ? loadArchitecture(arguments.model, options) : loadModel(arguments.model, options);
  if (!model.isBuilt()) {
    detail::fail<FormatError>("{}: it does not record its input's shape: give one with --input-shape",
                              detail::printable(arguments.model));
  }
  fmt::print("{}", arguments.json ? detail::writeJson(describe(model)) + '\n' : model.summary());
}

}  // namespace lamina::cli
