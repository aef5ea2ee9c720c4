// Reading what Keras saved. A file's kind is told from its content, never from its name, and nothing in it is run.
// These throw IoError if a file cannot be read, and FormatError for anything wrong inside it.
#pragma once

#include <lamina/models/model.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// How to make a layer of one of your own classes from its saved config.
struct CustomLayer {
  std::string className;
  std::function<LayerPtr(const Config&)> make;
};

/// For a class with a static `fromConfig(const Config&)`.
template <class Kind>
CustomLayer customLayer(std::string className) {
  return {std::move(className), [](const Config& config) { return Kind::fromConfig(config).share(); }};
}

/// A layer to load in place of a saved one. It takes that one's name, its inputs and, if it has any, its weights.
struct Replacement {
  /// A layer inside nested models has a path, such as "encoder/lambda", though its name will do if no other has it.
  /// If no layer has the name, it means every layer of that class or Python function.
  Replacement(std::string savedName, const Layer& standIn) : name(std::move(savedName)), layer(standIn.share()) {}

  std::string name;
  LayerPtr layer;
};

/// A built-in layer from a call with Keras' options by name, such as "Rescaling(scale=1/255)", or from the JSON in
/// which Keras saves one. Throws ValueError.
LayerPtr parseLayer(std::string_view text);

/// What an old Keras ran on. Theano's convolutions flip their kernels, and its `same` padding is its own.
enum class Backend : std::uint8_t { TensorFlow, Theano };

/// Shapes for a model's inputs, without the batch axis: by name, or just the one of its only input.
class InputShapes : public std::map<std::string, Shape> {
 public:
  using map::map;
  InputShapes(const Shape& only) : map{{"", only}} {}
  InputShapes(map byName) : map(std::move(byName)) {}
};

namespace hub {

/// What to make of a preset.
enum class Task : std::uint8_t {
  AsSaved,  ///< Its task if it has one, and otherwise its backbone
  Backbone,
  CausalLM
};

/// For KerasHub's models. Only a preset can become another kind of model.
struct PresetOptions {
  Task task = Task::AsSaved;
  std::optional<int> numClasses{};      ///< Makes it a classifier with a new head, which has yet to be trained
  std::optional<int> sequenceLength{};  ///< In place of its preprocessor's
  // For a Llama 3 tokenizer, whose file does not name them.
  std::string startToken{};
  std::string endToken{};

  friend bool operator==(const PresetOptions&, const PresetOptions&) = default;
};

}  // namespace hub

struct LoadOptions {
  std::vector<CustomLayer> customLayers{};
  /// A file to take the weights from, in place of any that come with the model.
  std::filesystem::path weights{};
  /// In place of those that the model was saved with.
  InputShapes inputShapes{};
  /// Loads a layer even if it has an option that lamina does not know, at the risk of other numbers than Keras'.
  bool ignoreUnknownOptions = false;
  /// For Keras 1, which did not record it. By default it is told from the names of the weights.
  std::optional<Backend> backend{};
  /// False skips the compile settings and the optimizer's state, which only training needs.
  bool compile = true;
  std::vector<Replacement> replacements{};
  /// Values for the global names that a Lambda's code reads, and that its file lacks: `{{"latent_dim", 2}}`.
  Config definitions{};
  hub::PresetOptions preset{};
};

/// A model with its weights, from a `.keras` or `.h5` file, a preset of KerasHub's, a SavedModel, a graph, a model of
/// TensorFlow.js or a pickle, or from JSON or YAML along with `options.weights`.
Model loadModel(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same from a file's content.
Model loadModel(std::span<const std::byte> content, const LoadOptions& options = {});

/// A model without reading any weights. Its own come from its initializers, when they are first needed.
Model loadArchitecture(const std::filesystem::path& path, const LoadOptions& options = {});
Model loadArchitecture(std::span<const std::byte> content, const LoadOptions& options = {});

/// The model that Keras' `to_json`, or `modelToJson`, described. Its weights are new unless `options.weights` is set.
Model modelFromJson(std::string_view json, const LoadOptions& options = {});

/// A weight that kept its value.
struct SkippedWeight {
  std::string name;  ///< As `Layer::weights` gives it
  std::string reason;
};

struct LoadWeightsOptions {
  std::optional<Backend> backend{};  ///< As in LoadOptions
  /// Pairs layers by name, and skips those that the file lacks. As in Keras, only the layout of `.h5` models and of
  /// Keras 2's weights has the names.
  bool byName = false;
  /// Skips a weight that has another shape in the file, and a layer with another number of weights.
  bool skipMismatch = false;
  std::vector<SkippedWeight>* skipped = nullptr;  ///< If set, it is given the list of those
};

/// Replaces the model's weights or, on any error, none. As in Keras, layers are paired by position unless `byName` is
/// set.
void loadWeights(Model& model, const std::filesystem::path& path, const LoadWeightsOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
