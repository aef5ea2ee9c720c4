#include "core/fail.hpp"
#include "io/json.hpp"
#include "model_source.hpp"

namespace lamina::cli {
namespace {

ConfigValue describe(const FreeAxis& axis) {
  ConfigValue::List outputs;
  for (const OutputSize& output : axis.outputs) {
    outputs.emplace_back(Config{{"name", output.output},
                                {"axis", output.axis},
                                {"size", output.formula ? ConfigValue(output.formula->toString("size")) : nullptr},
                                {"receptive_field", output.receptiveField}});
  }
  const SizePattern& sizes = axis.sizes;
  const bool hasPattern = sizes.step != 0;
  return Config{{"axis", axis.axis},
                {"name", axis.name},
                {"minimum", hasPattern ? ConfigValue(sizes.minimum) : nullptr},
                {"maximum", sizes.maximum},
                {"step", hasPattern ? ConfigValue(sizes.step) : nullptr},
                {"remainders", sizes.remainders},
                {"other_sizes", sizes.others},
                {"outputs", std::move(outputs)}};
}

Config describe(const ModelSizes& sizes) {
  std::vector<ConfigValue::List> axesByInput(sizes.inputs.size());
  for (const FreeAxis& axis : sizes.axes) axesByInput[axis.input].push_back(describe(axis));
  ConfigValue::List inputs;
  for (const std::string& name : sizes.inputs) {
    inputs.emplace_back(Config{{"name", name}, {"axes", axesByInput[inputs.size()]}});
  }
  ConfigValue::List ties;
  for (const TiedAxes& tie : sizes.ties) {
    ConfigValue::List axes;
    for (const std::size_t index : tie.axes) {
      axes.emplace_back(Config{{"input", sizes.inputs[sizes.axes[index].input]}, {"axis", sizes.axes[index].axis}});
    }
    ties.emplace_back(Config{{"axes", std::move(axes)}, {"equal", tie.areEqual}});
  }
  return {{"inputs", std::move(inputs)}, {"ties", std::move(ties)}};
}

}  // namespace

void sizes(const Arguments& arguments) {
  const Model model = architectureOf(arguments.model, loadOptionsOf(arguments));
  const ModelSizes found = detail::withContext(detail::printable(arguments.model), [&] { return findSizes(model); });
  fmt::print("{}", arguments.json ? detail::writeJson(describe(found)) + '\n' : formatSizes(found));
}

}  // namespace lamina::cli
