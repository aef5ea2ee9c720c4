#include "core/fail.hpp"
#include "io/json.hpp"
#include "io/model_file.hpp"
#include "model_source.hpp"

#include <cmath>

namespace lamina::cli {
namespace {

using detail::holdsLayer;
using detail::printable;

/// A replacement is for whichever of the models has its layer. If neither has, loading says so.
Model loadSide(const std::string& model, const std::string& other, LoadOptions options, bool withWeights) {
  std::erase_if(options.replacements, [&](const Replacement& replacement) {
    return !holdsLayer(model, replacement.name) && holdsLayer(other, replacement.name);
  });
  return withWeights ? loadModel(model, options) : loadArchitecture(model, options);
}

/// What a precision costs shows against the same model in float32.
Arguments withOther(Arguments arguments) {
  const bool isNarrow = arguments.precision != ComputePrecision::Float32;
  if (isNarrow && arguments.inputs.empty()) throw UsageError("--precision needs --input, to run the models on");
  if (!arguments.other.empty()) return arguments;
  if (!isNarrow) throw UsageError("OTHER is required\nSee `lamina diff --help`.");
  arguments.other = arguments.model;
  if (arguments.otherWeights.empty()) arguments.otherWeights = arguments.weights;
  return arguments;
}

Config describe(const Divergence& divergence) {
  return {{"layer", divergence.layer}, {"error", finiteOrNull(divergence.error)}};
}

Config describe(const ModelDiff& found, const DiffOptions& options) {
  ConfigValue::List differences;
  for (const Difference& difference : found.differences) {
    differences.emplace_back(Config{{"kind", toString(difference.kind)},
                                    {"layer", difference.layer},
                                    {"item", difference.item},
                                    {"description", difference.description}});
  }
  Config all{{"differences", std::move(differences)},
             {"compared_weights", options.compareWeights},
             {"divergence", found.divergence ? describe(*found.divergence) : ConfigValue()}};
  if (options.precision == ComputePrecision::Float32) return all;
  ConfigValue::List errors;
  for (const Divergence& layer : found.errors) errors.emplace_back(describe(layer));
  all.set("errors", std::move(errors));
  return all;
}

void print(const ModelDiff& found, const DiffOptions& options) {
  const std::string* previous = nullptr;
  for (const auto& [kind, layer, item, description] : found.differences) {
    if (previous == nullptr || *previous != layer) fmt::print("{}\n", layer.empty() ? "The model" : printable(layer));
    fmt::print("  {}{}{}: {}\n", toString(kind), item.empty() ? "" : " ", printable(item), description);
    previous = &layer;
  }
  if (found.differences.empty()) {
    fmt::print("The models have the same layers{}.\n", options.compareWeights ? " and weights" : "");
  }
  if (options.inputs.empty()) return;
  if (options.precision != ComputePrecision::Float32) {
    fmt::print("{:>9}  Layer, in {}\n", "Error", toString(options.precision));
    for (const auto& [layer, error] : found.errors) fmt::print("{:9.2e}  {}\n", error, printable(layer));
    return;
  }
  if (!found.divergence) return fmt::print("No layer's outputs differ by more than {:g}.\n", options.tolerance);
  const double error = found.divergence->error;
  fmt::print("The outputs first diverge at {}, {}.\n", detail::quote(found.divergence->layer),
             std::isfinite(error) ? fmt::format("by {:.3g} of the largest", error) : "where they cannot be compared");
}

void compareFiles(const Arguments& arguments) {
  if (arguments.model == "-" || arguments.other == "-") throw UsageError("diff needs two files, not standard input");
  const bool hasWeights = (!arguments.weights.empty() || detail::holdsWeights(arguments.model)) &&
                          (!arguments.otherWeights.empty() || detail::holdsWeights(arguments.other));
  DiffOptions options{.compareWeights = hasWeights || !arguments.inputs.empty()};
  options.tolerance = arguments.tolerance.value_or(options.tolerance);

  options.precision = arguments.precision;
  LoadOptions loading = loadOptionsOf(arguments);
  const Model first = loadSide(arguments.model, arguments.other, loading, options.compareWeights);
  loading.weights = arguments.otherWeights;
  const Model second = loadSide(arguments.other, arguments.model, loading, options.compareWeights);
  if (!arguments.inputs.empty()) options.inputs = detail::readAll(inputsOf(first, arguments).arrays);
  if (!options.compareWeights) note("weights are not compared, as a JSON config has none");

  const ModelDiff found = lamina::diff(first, second, options);
  if (arguments.json) return fmt::print("{}\n", detail::writeJson(describe(found, options)));
  print(found, options);
}

}  // namespace

void diff(const Arguments& arguments) { compareFiles(withOther(arguments)); }

}  // namespace lamina::cli
