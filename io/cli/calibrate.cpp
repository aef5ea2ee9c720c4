#include "io/json.hpp"
#include "model_outputs.hpp"
#include "model_source.hpp"
#include "models/streamed.hpp"

namespace lamina::cli {
namespace {

void print(const CalibrationReport& report, const CalibrateOptions& options) {
  fmt::print("{} of {} run in int8, with an error of {:.2g}.\n", report.int8Weights.size(),
             detail::countOf(report.int8Weights.size() + report.keptWeights.size(), "product"), report.error);
  if (!report.keptWeights.empty()) fmt::print("Those of these weights would take it over {:g}:\n", options.tolerance);
  for (const std::string& path : report.keptWeights) fmt::print("  {}\n", detail::printable(path));
}

}  // namespace

void calibrate(const Arguments& arguments) {
  for (const std::string& output : arguments.outputs) {
    if (outputFormatOf(output) != detail::SaveFormat::Keras) throw UsageError("only a .keras file can hold the ranges");
  }
  LoadOptions loading = loadOptionsOf(arguments);
  loading.compile = true;
  const Model model = modelOf(arguments.model, loading);
  const detail::RowsList inputs = inputsOf(model, arguments).arrays;
  CalibrateOptions options{.threads = arguments.threads};
  options.tolerance = arguments.tolerance.value_or(options.tolerance);
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  const CalibrationReport report = detail::withContext(detail::printable(arguments.model),
                                                       [&] { return detail::calibrateOn(model, inputs, options); });
  saveToAll(model, arguments.outputs);
  if (report.error > options.tolerance) note("the error is over the tolerance even in bfloat16, so prefer float32");
  if (!arguments.json) return print(report, options);
  fmt::print("{}\n", detail::writeJson(Config{{"int8_weights", report.int8Weights},
                                              {"kept_weights", report.keptWeights},
                                              {"error", finiteOrNull(report.error)}}));
}

}  // namespace lamina::cli
