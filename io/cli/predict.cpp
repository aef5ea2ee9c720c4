#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "io/output_files.hpp"
#include "model_source.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

namespace lamina::cli {
namespace {

using detail::fail;
using detail::printable;

/// A line for each row along the last axis.
void print(const std::string& name, const Tensor& output) {
  fmt::print("{} {}\n", printable(name), output.shape());
  const std::int64_t length = output.rank() == 0 ? 1 : output.shape().back().value();
  if (output.dtype() == DType::String) {
    for (std::span rest = output.values<std::string>(); !rest.empty(); rest = rest.subspan(length)) {
      fmt::print("{:?}\n", fmt::join(rest.first(length), " "));
    }
    return;
  }
  detail::visitNumeric(output.dtype(), [&]<class T>(T) {
    for (std::span<const T> rest = output.values<T>(); !rest.empty(); rest = rest.subspan(length)) {
      if constexpr (std::floating_point<T>) {
        fmt::print("{:10.4g}\n", fmt::join(rest.first(length), " "));
      } else {
        fmt::print("{}\n", fmt::join(rest.first(length), " "));
      }
    }
  });
}

/// A block for each sample, with a line for each of its best classes.
void printClasses(const Tensor& scores, int count, const std::vector<std::string>& labels, const ModelInputs& inputs) {
  const std::vector<std::vector<ClassScore>> best = topClasses(scores, count);
  if (!labels.empty() && scores.shape().back() != std::ssize(labels)) {
    fail<ValueError>("there are {}, but the model scores {} classes", detail::countOf(labels.size(), "label"),
                     scores.shape().back());
  }
  for (std::size_t sample = 0; sample < best.size(); ++sample) {
    const bool isNamed = inputs.sampleNames.size() == best.size();
    fmt::print("{}\n", isNamed ? printable(inputs.sampleNames[sample]) : fmt::format("Sample {}", sample));
    for (const auto& [index, score] : best[sample]) {
      fmt::print("{:10.4f} {:6}{}\n", score, index, labels.empty() ? "" : "  " + printable(labels[index]));
    }
  }
}

/// Where the sizes are at fault, the error goes on to say which would fit.
Tensors run(const Model& model, const Tensors& inputs, const Arguments& arguments) {
  PredictOptions options{.threads = arguments.threads, .verbose = true};
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  try {
    return arguments.layer ? predictLayer(model, *arguments.layer, inputs, options) : model.predict(inputs, options);
  } catch (const ShapeError& error) {
    Shapes shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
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

}  // namespace

void predict(const Arguments& arguments) {
  if (arguments.inputs.empty() && arguments.files.empty()) throw UsageError("give the input files, or use --input");
  const Model model = modelOf(arguments.model, loadOptionsOf(arguments));
  if (!arguments.layer) outputFilesOf(arguments, model.outputNames());  // a bad call should show before a long run
  const std::vector<std::string> labels =
      arguments.labels.empty() ? std::vector<std::string>() : loadLabels(arguments.labels);
  const int top = arguments.top.value_or(labels.empty() ? 0 : 5);
  const ModelInputs inputs = inputsOf(model, arguments);

  const std::vector<std::string>& given = arguments.inputs.empty() ? arguments.files : arguments.inputs;
  const Tensors outputs = detail::withContext(
      printable(fmt::format("{} on {:.200}", arguments.model, fmt::to_string(fmt::join(given, ", ")))),
      [&] { return run(model, inputs.tensors, arguments); });

  const std::vector<std::string> names =
      arguments.layer ? outputNamesOf(*arguments.layer, outputs.size()) : model.outputNames();
  const std::vector<std::string> outputFiles = outputFilesOf(arguments, names);
  std::vector<detail::PendingFile> files;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (top > 0 && outputs.size() > 1) fmt::print("{}:\n", printable(names[index]));
    if (top > 0) {
      detail::withContext("the output " + detail::quote(names[index]),
                          [&] { printClasses(outputs[index], top, labels, inputs); });
    } else if (arguments.outputs.empty()) {
      print(names[index], outputs[index]);
    }
    if (!outputFiles[index].empty()) files.push_back(detail::prepareNpyFile(outputs[index], outputFiles[index]));
  }
  for (detail::PendingFile& file : files) file.commit();
}

}  // namespace lamina::cli
