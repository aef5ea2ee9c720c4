#include "commands.hpp"
#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "io/pending_file.hpp"

#include <algorithm>
#include <set>

namespace lamina::cli {
namespace {

using detail::fail;

/// A line for each row along the last axis.
void print(const std::string& name, const Tensor& output) {
  fmt::print("{} {}\n", detail::printable(name), output.shape());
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

}  // namespace

void predict(const Arguments& arguments) {
  const Model model = loadModel(arguments.model, loadOptionsOf(arguments));
  const std::vector<std::string> inputFiles = assignFiles(arguments.inputs, model.inputNames(), "input");
  const std::vector<std::string> outputFiles = assignFiles(arguments.outputs, model.outputNames(), "output");
  std::set<std::string> distinct;
  for (const std::string& file : outputFiles) {
    if (!file.empty() && !distinct.insert(file).second) {
      fail<UsageError>("two outputs would go to {}", detail::quote(file));
    }
  }

  Tensors inputs;
  for (const std::string& file : inputFiles) inputs.push_back(loadNpy(file));
  PredictOptions options{.threads = arguments.threads};
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  const Tensors outputs =
      detail::withContext(detail::printable(fmt::format("{} on {}", arguments.model, fmt::join(inputFiles, ", "))),
                          [&] { return model.predict(inputs, options); });

  std::vector<detail::PendingFile> files;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (arguments.outputs.empty()) print(model.outputNames()[index], outputs[index]);
    if (!outputFiles[index].empty()) files.push_back(detail::prepareNpyFile(outputs[index], outputFiles[index]));
  }
  for (detail::PendingFile& file : files) file.commit();
}

}  // namespace lamina::cli
