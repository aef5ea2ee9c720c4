#include "keras/model_reader.hpp"

#include <lamina/layers/core.hpp>
#include <lamina/models/sequential.hpp>

#include "core/fail.hpp"
#include "io/json.hpp"
#include "keras/canonical.hpp"
#include "keras/compile_config.hpp"
#include "keras/graph_reader.hpp"
#include "keras/keras1.hpp"
#include "keras/layer_classes.hpp"
#include "keras/operation_reader.hpp"
#include "keras/shared_layers.hpp"
#include "layers/registry.hpp"
#include "models/model_graph.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace lamina::detail {
namespace {

/// Brings the forms in which people keep a config to one: a class name and its config.
Config asModelObject(ConfigValue json) {
  if (json.isText()) json = parseJson(json.text());  // `json.dump(model.to_json(), file)` encodes it twice
  if (json.isList()) return {{"class_name", "Sequential"}, {"config", std::move(json)}};
  if (json.isConfig() && json.config().contains("class_name")) return json.config();
  if (json.isConfig() && json.config().contains("layers")) {
    return {{"class_name", json.config().contains("input_layers") ? "Functional" : "Sequential"}, {"config", json}};
  }
  if (json.isConfig() && json.config().contains("weight_map")) {
    throw FormatError("it lists weights, but has no architecture");
  }
  throw FormatError("this JSON is not a Keras model's config: it has neither \"class_name\" nor \"layers\"");
}

/// Sequential's config was once just its list of layers.
const ConfigValue::List& layersOf(const ConfigValue& config) {
  return config.isList() ? config.list()
                         : withContext("layers", [&]() -> auto& { return config.config().at("layers").list(); });
}

class ModelReader {
 public:
  ModelReader(const Dialect& dialect, const LoadOptions& options) : dialect_(dialect), options_(&options) {}

  ReadModel read(const Config& object) {
    if (!isModelClass(object)) {
      fail<FormatError>(
          "it holds a {}, not a functional or Sequential model. A subclassed model's layers are wired by its "
          "Python code, which the file lacks",
          quote(object.get<std::string>("class_name")));
    }
    const LayerPtr model = readModelObject(object, true);
    unknown_.report();
    for (const auto& [name, shape] : options_->inputShapes) {
      if (!reshapedInputs_.contains(name)) {
        fail<ValueError>("the model's inputs are {}, so a shape needs one of those names, not {}",
                         dynamic_cast<const Model&>(*model).inputNames(), quote(name));
      }
    }
    return {dynamic_cast<const Model&>(*model), std::move(order_), dialect_.storesDeviations(),
            object.contains(laminaVersionKey)};
  }

 private:
  /// A layer of any kind, a nested model included. One that is shared between models is read once.
  LayerPtr readLayer(const Config& object) {
    const ConfigValue& config = object.at("config");
    const std::string name = config.isConfig() ? config.config().get<std::string>("name", "") : "";
    const auto place = [&] {
      return fmt::format("layer {} ({})", quote(name), printable(object.get<std::string>("class_name")));
    };
    return withContext(place, [&] {
      if (LayerPtr known = shared_.find(object, name)) return known;
      LayerPtr layer = isModelClass(object) ? readModelObject(object, false) : readPlainLayer(object);
      shared_.add(object, name, layer);
      return layer;
    });
  }

  LayerPtr readPlainLayer(const Config& object) {
    const CustomLayer* custom = findCustomClass(object, options_->customLayers);
    const bool isOp = custom == nullptr && isOperation(object, dialect_);
    if (LayerPtr operation = isOp ? readOperation(object) : nullptr) return operation;
    const std::optional<std::string> builtIn = custom == nullptr && !isOp ? builtInClassOf(object) : std::nullopt;
    const Config& config = object.at("config").config();
    if (custom == nullptr && !builtIn) {
      unknown_.add(object);
      return Identity().share();  // to go on and find any others
    }

    const CanonicalLayer& saved = canonical_.emplace_back(canonicalLayer(builtIn.value_or(""), config, dialect_));
    const auto readInner = [this](const ConfigValue& inner) { return readLayer(inner.config()); };
    const std::size_t unknownBefore = unknown_.count();
    LayerPtr layer;
    try {
      layer = custom != nullptr ? custom->make(saved.options) : makeBuiltIn(saved.className, saved.options, readInner);
    } catch (const Error&) {
      if (unknown_.count() == unknownBefore) throw;
      return Identity().share();  // a wrapper refused the stand-in for an unknown layer, which is the fault to report
    }
    checkAllKnown(saved.options, configOf(*layer, [](const Layer&) { return ConfigValue(); }));
    LayerState& state = LayerAccess::state(*layer);
    if (!saved.name.empty()) state.name = saved.name;
    state.trainable = saved.trainable;
    return layer;
  }

  /// An option that was ignored would make a model that is silently wrong.
  void checkAllKnown(const Config& saved, const Config& understood) const {
    for (const auto& [key, value] : saved) {
      if (options_->ignoreUnknownOptions || understood.contains(key) || value.isNull() || value == false) continue;
      fail<FormatError>("lamina does not support its option {} with the value {:.80}", quote(key), value.toString());
    }
  }

  Symbol makeInput(TensorType type, const std::string& name, bool isOutermost, bool isOnlyInput) {
    const std::map<std::string, Shape>& shapes = options_->inputShapes;
    const auto chosen = shapes.find(isOnlyInput && !shapes.contains(name) ? "" : name);
    if (isOutermost && chosen != shapes.end()) {
      type.shape = Shape{type.shape.front()} + chosen->second;
      reshapedInputs_.insert(chosen->first);
    }
    return Input(type.shape.slice(1), {.batchSize = type.shape.front(), .dtype = type.dtype, .name = name});
  }

  Symbol readInput(const Config& object, bool isOutermost, bool isOnlyInput) {
    const Config& config = object.at("config").config();
    const auto name = config.get<std::string>("name", "");
    return withContext(fmt::format("layer {} (InputLayer)", quote(name)), [&] {
      checkAllKnown(canonicalLayer("InputLayer", config, dialect_).options, {});
      const std::optional<TensorType> type = declaredInput(config);
      if (!type) throw FormatError("it has no shape");
      return makeInput(*type, name, isOutermost, isOnlyInput);
    });
  }

  static bool isInput(const ConfigValue& entry) { return entry.config().at("class_name") == "InputLayer"; }

  LayerPtr readModelObject(const Config& object, bool isOutermost) {
    const ConfigValue& config = object.at("config");
    if (std::ssize(layersOf(config)) > ExpandedSize::maxLayers) {
      fail<FormatError>("a model is limited to {} layers", ExpandedSize::maxLayers);
    }
    Layers layers;
    const LayerPtr model = object.at("class_name") == "Sequential"
                               ? readSequential(object, isOutermost, layers)
                               : readFunctional(config.config(), isOutermost, layers);
    if (config.isConfig()) {
      checkAllKnown(config.config(), {{"name", {}},
                                      {"trainable", {}},
                                      {"dtype", {}},
                                      {"layers", {}},
                                      {"input_layers", {}},
                                      {"output_layers", {}},
                                      {"build_input_shape", {}}});
      LayerAccess::state(*model).trainable = config.config().get("trainable", true);
    }
    if (const auto* wired = dynamic_cast<const Model*>(model.get())) order_.set(*wired, layers);
    return model;
  }

  LayerPtr readFunctional(const Config& config, bool isOutermost, Layers& layers) {
    const ConfigValue::List& saved = config.at("layers").list();
    const bool hasOneInput = std::ranges::count_if(saved, isInput) == 1;
    std::vector<GraphEntry> entries;
    for (const ConfigValue& entry : saved) {
      const Config& object = entry.config();
      const std::optional<Symbol> input =
          isInput(entry) ? std::optional(readInput(object, isOutermost, hasOneInput)) : std::nullopt;
      layers.push_back(input ? input->layer().share() : readLayer(object));
      entries.push_back({object.get("name", layers.back()->name()), layers.back(), &object, input});
    }
    return unknown_.empty() ? connectGraph(entries, config, dialect_).share() : Identity().share();
  }

  LayerPtr readSequential(const Config& object, bool isOutermost, Layers& layers) {
    const ConfigValue& config = object.at("config");
    std::optional<Symbol> input;
    std::map<std::string, std::pair<const Config*, LayerPtr>> byName;  // a layer that was added twice is saved twice
    for (const ConfigValue& entry : layersOf(config)) {
      if (isInput(entry) && layers.empty()) {
        input = readInput(entry.config(), isOutermost, true);
        continue;
      }
      const LayerPtr layer = readLayer(entry.config());
      const auto [first, isNew] = byName.try_emplace(layer->name(), &entry.config(), layer);
      layers.push_back(isNew || !isSameLayer(*first->second.first, entry.config()) ? layer : first->second.second);
    }
    if (!unknown_.empty()) return Identity().share();

    if (const std::optional<TensorType> type = input ? std::nullopt : impliedInput(object, layers, isOutermost)) {
      input = makeInput(*type, "", isOutermost, true);
    }
    const ModelOptions options{.name = config.isConfig() ? config.config().get<std::string>("name", "") : ""};
    Sequential model = input ? Sequential(*input, options) : Sequential(options);
    for (const LayerPtr& layer : layers) model.add(*layer);
    return model.share();
  }

  /// Where else a Sequential model without an InputLayer may tell its input's shape.
  std::optional<TensorType> impliedInput(const Config& object, const Layers& layers, bool isOutermost) const {
    const ConfigValue& config = object.at("config");
    if (!layers.empty()) {
      const auto* nested = dynamic_cast<const Model*>(layers[0].get());
      if (nested != nullptr && nested->isBuilt()) return nested->inputs()[0].type();
      const ConfigValue& first = layersOf(config)[0].config().at("config");
      if (const std::optional<TensorType> type = first.isConfig() ? declaredInput(first.config()) : std::nullopt) {
        return type;
      }
    }
    if (!isOutermost) return std::nullopt;  // its call will tell
    for (const ConfigValue& shape :
         {config.isConfig() ? config.config().get<ConfigValue>("build_input_shape", {}) : ConfigValue(),
          object.get<Config>("build_config", {}).get<ConfigValue>("input_shape", {})}) {
      if (!shape.isNull()) return TensorType{untagged(shape).as<Shape>().with(0, None)};
    }
    return options_->inputShapes.empty() ? std::nullopt : std::optional(TensorType{{None}});
  }

  Dialect dialect_;
  const LoadOptions* options_;
  UnknownClasses unknown_;
  LayerOrder order_;
  std::deque<CanonicalLayer> canonical_;  // kept, since `shared_` points to the layers inside them
  SharedLayers shared_;
  std::set<std::string> reshapedInputs_;
};

}  // namespace

ReadModel readModel(std::string_view json, const std::optional<std::string>& version, const LoadOptions& options) {
  const Config object = asModelObject(parseJson(json));
  const Dialect dialect(
      version ? version : object.get<std::optional<std::string>>("keras_version", {}), object,
      options.backend ? options.backend == Backend::Theano : object.get<ConfigValue>("backend", {}) == "theano");
  ReadModel read = ModelReader(dialect, options).read(dialect.isStandalone() ? upgradeKeras1(object, dialect) : object);
  read.mayResume = dialect.generation() >= 3 && options.weights.empty();
  if (options.compile) readCompileConfig(object.get<ConfigValue>("compile_config", {}), read.model);
  return read;
}

}  // namespace lamina::detail
