#include "core/fail.hpp"
#include "io/json.hpp"
#include "model_source.hpp"
#include "output_report.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

namespace lamina::cli {
namespace {

using detail::fail;
using detail::printable;

/// Where the sizes are at fault, the error goes on to say which would fit.
template <class Work>
auto withSizeHints(const Model& model, const detail::RowsList& inputs, const Work& work) {
  try {
    return work();
  } catch (const ShapeError& error) {
    Shapes shapes;
    for (const detail::RowsPtr& input : inputs) shapes.push_back(input->type().shape);
    std::string message = error.what();
    for (const std::string& hint : suggestSizes(findSizes(model), shapes)) message += '\n' + hint;
    throw ShapeError(message);
  }
}

namespace fs = std::filesystem;

/// The files that the command reads. An input's may come after "NAME=", and before the ":ARRAY" of an .npz.
std::vector<fs::path> filesReadBy(const Arguments& arguments) {
  std::vector<fs::path> files{arguments.model, arguments.weights, arguments.labels};
  for (const std::vector<std::string>* inputs : {&arguments.inputs, &arguments.files}) {
    for (const std::string& input : *inputs) {
      for (const std::string& file : {input, input.substr(input.find('=') + 1)}) {
        files.insert(files.end(), {file, file.substr(0, file.rfind(':'))});
      }
    }
  }
  return files;
}

/// One array may take the place of another, but nothing else that the command reads would survive it.
void checkDestroysNothing(const std::string& output, const Arguments& arguments) {
  std::error_code ignored;
  if (!fs::is_regular_file(output, ignored)) return;
  std::string start(6, '\0');
  if (std::ifstream(output, std::ios::binary).read(start.data(), std::ssize(start)) && start == "\x93NUMPY") return;
  const fs::path target = fs::canonical(output, ignored);
  for (const fs::path& read : filesReadBy(arguments)) {
    for (fs::path place = target; place.has_relative_path(); place = place.parent_path()) {  // a model may be a folder
      if (!fs::equivalent(place, read, ignored)) continue;
      fail<UsageError>("--output would overwrite {}, which this command reads", detail::quote(output));
    }
  }
}

/// A file for each of the outputs, or "" for none.
std::vector<std::string> outputFilesOf(const Arguments& arguments, const std::vector<std::string>& names) {
  std::vector<std::string> files = assignFiles(arguments.outputs, names, "output");
  std::set<fs::path> distinct;
  for (const std::string& file : files) {
    if (file.empty()) continue;
    checkDestroysNothing(file, arguments);
    if (std::error_code ignored; !distinct.insert(fs::weakly_canonical(fs::absolute(file, ignored), ignored)).second) {
      fail<UsageError>("two outputs would go to {}", detail::quote(file));
    }
  }
  return files;
}

std::vector<std::string> outputNamesOf(const std::string& layer, std::size_t count) {
  std::vector<std::string> names;
  while (names.size() < count) names.push_back(count == 1 ? layer : fmt::format("{}[{}]", layer, names.size()));
  return names;
}

std::vector<std::string> namesOrTextsOf(const detail::OpenInputs& inputs) {
  detail::Rows& first = *inputs.arrays[0];
  if (!inputs.sampleNames.empty()) return inputs.sampleNames;
  if (first.type().dtype != DType::String || first.type().shape.slice(1).product() != 1) {
    throw UsageError("--echo needs samples that are files of their own, or texts");
  }
  return first.readAll().toVector<std::string>();
}

}  // namespace

void predict(const Arguments& arguments) {
  if (arguments.inputs.empty() && arguments.files.empty() && arguments.texts.empty()) {
    throw UsageError("give the input files, or use --input");
  }
  const Model model = modelOf(arguments.model, loadOptionsOf(arguments));
  if (!arguments.layer) outputFilesOf(arguments, model.outputNames());  // a bad call should show before bad data
  const std::vector<std::string> labels =
      arguments.labels.empty() ? std::vector<std::string>() : loadLabels(arguments.labels);
  const detail::OpenInputs inputs = inputsOf(model, arguments, true);
  const auto running = [&](const auto& work) {
    const std::vector<std::string>& given = !arguments.texts.empty()   ? arguments.texts
                                            : arguments.inputs.empty() ? arguments.files
                                                                       : arguments.inputs;
    return detail::withContext(
        printable(fmt::format("{} on {:.200}", arguments.model, fmt::to_string(fmt::join(given, ", ")))),
        [&] { return withSizeHints(model, inputs.arrays, work); });
  };
  const Model part = running([&] {
    return arguments.layer ? detail::modelUpTo(model, *arguments.layer, detail::abstractOf(inputs.arrays)) : model;
  });

  const std::vector<std::string> names =
      arguments.layer ? outputNamesOf(*arguments.layer, part.outputs().size()) : model.outputNames();
  const int top = arguments.top.value_or(labels.empty() ? 0 : 5);
  const bool echoes = arguments.echo || !arguments.texts.empty();
  const Showing showing{.printsValues = top == 0 && arguments.outputs.empty(),
                        .top = top,
                        .labels = labels,
                        .sampleNames = echoes ? namesOrTextsOf(inputs) : inputs.sampleNames,
                        .outputCount = names.size(),
                        .echoes = echoes,
                        .isJson = arguments.json};
  std::vector<OutputReport> reports;
  for (const std::string& file : outputFilesOf(arguments, names)) {
    reports.emplace_back(showing, reports.size(), names[reports.size()], file);
  }

  PredictOptions options{.threads = arguments.threads,
                         .verbose = !showing.prints(),
                         .device = arguments.device,
                         .precision = arguments.precision};
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  const auto varies = [](const detail::RowsPtr& input) { return !input->type().shape.isKnown(); };
  if (std::ranges::any_of(inputs.arrays, varies)) options.batchSize = 1;
  running([&] {
    detail::predictInBatches(part, inputs.arrays, options, [&](const detail::PredictedBatch& batch) {
      for (OutputReport& report : reports) report.add(batch);
    });
  });
  std::vector<detail::PendingFile> files;
  for (OutputReport& report : reports) {
    if (std::optional<detail::PendingFile> file = report.finish()) files.push_back(std::move(*file));
  }
  for (detail::PendingFile& file : files) file.commit();
  if (!arguments.json) return;
  ConfigValue::List outputs;
  for (const OutputReport& report : reports) outputs.emplace_back(report.description());
  const ConfigValue samples = showing.sampleNames.empty() ? ConfigValue() : showing.sampleNames;
  fmt::print("{}\n", detail::writeJson(Config{{"samples", samples}, {"outputs", outputs}}));
}

}  // namespace lamina::cli
