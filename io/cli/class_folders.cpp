#include "class_folders.hpp"

#include "core/fail.hpp"
#include "io/image_input.hpp"
#include "layers/naming.hpp"

#include <algorithm>

namespace lamina::cli {
namespace {

LabelMode labelModeOf(const Model& model) {
  if (model.output().shape().back() == 1) return LabelMode::Binary;
  const CompileOptions options = model.compileOptions();
  const auto takesNumbers = [](const Loss& loss) {
    const std::string name = detail::snakeCase(loss.name());
    return name.starts_with("sparse_") || name.starts_with("categorical_generalized_");
  };
  return std::ranges::any_of(options.loss.list(), takesNumbers) ? LabelMode::Int : LabelMode::Categorical;
}

}  // namespace

std::optional<SampleSet> classFoldersOf(const Model& model, const Arguments& arguments, bool shuffles) {
  std::error_code ignored;
  if (arguments.inputs.size() != 1 || !arguments.targets.empty() ||
      !std::filesystem::is_directory(arguments.inputs[0], ignored)) {
    return std::nullopt;
  }
  const std::string& folder = arguments.inputs[0];
  if (model.inputs().size() != 1 || model.outputs().size() != 1) {
    throw UsageError("a folder of classes needs a model with one input and one output");
  }
  TextDatasetOptions options{.labelMode = labelModeOf(model), .shuffle = shuffles, .seed = arguments.seed.value_or(0)};
  if (arguments.batchSize != 0) options.batchSize = arguments.batchSize;
  const auto open = [&] {
    if (model.input().dtype() == DType::String) return textDatasetFromDirectory(folder, options);
    const detail::ImageInput wanted =
        detail::withContext(detail::printable(folder), [&] { return detail::imageInputOf(model, 0, arguments.scale); });
    if (!wanted.options.height.isKnown() || !wanted.options.width.isKnown()) {
      throw UsageError("the model takes images of any size: choose one for the batches with --input-shape");
    }
    note(wanted.description);
    return imageDatasetFromDirectory(
        folder, {wanted.options, options.labelMode, {}, options.batchSize, shuffles, options.seed});
  };
  SampleSet samples = open();
  const std::vector<std::string>& classes = samples.classNames();
  const Dim scores = model.output().shape().back();
  if (scores != 1 && scores != std::ssize(classes)) {
    detail::fail<ShapeError>("{} has {} classes, but the model scores {}", detail::quote(folder), classes.size(),
                             scores);
  }
  note(fmt::format("{} of these classes, from 0 on: {:.1000}", detail::countOf(samples.sampleCount(), "file"),
                   detail::printable(fmt::to_string(fmt::join(classes, ", ")))));
  return samples;
}

}  // namespace lamina::cli
