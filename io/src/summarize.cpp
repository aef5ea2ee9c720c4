#include <lamina/io/inspect.hpp>
#include <lamina/models/sizes.hpp>

#include "core/fail.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/read/architecture.hpp"
#include "keras/read/model_reader.hpp"
#include "keras/weights/listing.hpp"
#include "load.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

namespace {

constexpr const char* lacksInputShape = "it does not record its input's shape: give one with --input-shape";

/// Nothing unless the model loads, and is built, with these shapes.
std::optional<Model> tryShapes(const ModelDescription& saved, LoadOptions options,
                               std::map<std::string, Shape> shapes) {
  options.inputShapes = std::move(shapes);
  try {
    const Model model = readModel(saved, options).model;
    return model.isBuilt() ? std::optional(model) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The sizes near those that were asked for at which the model runs.
std::vector<std::string> sizeHints(const ModelDescription& saved, const LoadOptions& options, const Model& asSaved,
                                   const ModelSummary& asked) {
  Shapes shapes;
  std::map<std::string, Shape> freed;
  for (const Symbol& input : asSaved.inputs()) {
    const Shape& shape = shapes.emplace_back(asked.inputs.at(shapes.size()).source.type.value_or(input.type()).shape);
    if (shape.rank() != input.shape().rank()) return {};
    Shape& free = freed[asSaved.inputs().size() == 1 ? "" : input.layer().name()];
    for (int axis = 1; axis < shape.rank(); ++axis) {
      free.append(shape[axis] == input.shape()[axis] ? shape[axis] : None);
    }
  }
  const std::optional<Model> flexible = tryShapes(saved, options, freed);
  return flexible ? suggestSizes(findSizes(*flexible), shapes) : std::vector<std::string>();
}

void addShapeHints(ModelSummary& summary, const ModelDescription& saved, const LoadOptions& options) {
  const std::optional<Model> asSaved = options.inputShapes.empty() ? std::nullopt : tryShapes(saved, options, {});
  if (!asSaved) return;
  if (!summary.problems.empty()) {
    summary.hints = sizeHints(saved, options, *asSaved, summary);
  } else if (summary.totalParams != asSaved->paramCount()) {
    summary.hints.push_back(fmt::format("the saved weights do not fit this shape: the model was saved with {} params",
                                        fmt::group_digits(asSaved->paramCount())));
  }
}

/// Of a model that failed to load. Nothing if the fault is not one that a summary can show.
std::optional<ModelSummary> summarizeSketch(const ModelDescription& saved, const LoadOptions& options) {
  try {
    const SketchedModel sketch = sketchModel(saved, options);
    ModelSummary summary = summarize(sketch.model);
    if (summary.problems.empty()) return std::nullopt;
    if (sketch.hasUnknownLayers && !saved.isTraced) summary.hints.emplace_back(howToReplace);
    if (!summary.inputs[0].source.type) summary.problems.emplace_back(lacksInputShape);
    return summary;
  } catch (const Error&) {
    return std::nullopt;
  }
}

ModelSummary summarizeSaved(const ModelDescription& saved, const LoadOptions& options) {
  try {
    const Model model = readModel(saved, options).model;
    ModelSummary summary = summarize(model);
    if (!model.isBuilt()) summary.problems.emplace_back(lacksInputShape);
    return summary;
  } catch (const Error&) {
    std::optional<ModelSummary> summary = summarizeSketch(saved, options);
    if (!summary) throw;
    return std::move(*summary);
  }
}

ModelSummary summarizeFile(const Source& source, LoadOptions options) {
  options.compile = false;
  ModelSummary summary = reading(source, [&] {
    const ContainerPtr container = Container::open(source);
    if (!container->holdsArchitecture()) return summarizeWeights(container->weights());
    const ModelDescription saved = describe(container->architecture(), options);
    ModelSummary found = summarizeSaved(saved, options);
    found.savedBy = saved.savedBy;
    addShapeHints(found, saved, options);
    if (!saved.remark.empty()) found.hints.push_back(saved.remark);
    return found;
  });
  if (!options.weights.empty() && summary.problems.empty()) loadFrom(source, options);
  return summary;
}

}  // namespace

ModelSummary summarize(const std::filesystem::path& path, const LoadOptions& options) {
  return summarizeFile(locateModel(path), options);
}

ModelSummary summarize(std::span<const std::byte> content, const LoadOptions& options) {
  return summarizeFile(Source(content), options);
}

}  // namespace lamina
