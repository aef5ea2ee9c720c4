#include "keras/read/model_reader.hpp"

#include <lamina/layers/core.hpp>
#include <lamina/models/sequential.hpp>

#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "import/python/python_lambda.hpp"
#include "import/tensorflow/traced_layer.hpp"
#include "io/json.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/compile_config.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/dialects/shared_layers.hpp"
#include "keras/read/graph_reader.hpp"
#include "keras/read/hub/hub_reader.hpp"
#include "keras/read/narrow_integers.hpp"
#include "keras/read/operation_reader.hpp"
#include "keras/read/replacements.hpp"
#include "layers/added_measures.hpp"
#include "layers/registry.hpp"
#include "layers/tensor_config.hpp"
#include "models/model_graph.hpp"
#include "models/unknown_layer.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace lamina::detail {
namespace {

class ModelReader {
 public:
  ModelReader(const ModelDescription& saved, const LoadOptions& options, std::optional<Sketch> sketch = {})
      : object_(&saved.object),
        files_(&saved.files),
        dialect_(saved.dialect),
        options_(&options),
        replacements_(saved.object, options.replacements),
        sketch_(sketch) {}

  ReadModel read() {
    const LayerPtr outermost =
        isHubModelClass(*object_) ? readHubObject(*object_, true) : readModelObject(*object_, true);
    unknown_.report();
    const auto& model = dynamic_cast<const Model&>(*outermost);
    for (const auto& [name, shape] : options_->inputShapes) {
      if (!reshapedInputs_.contains(name)) {
        fail<ValueError>("the model's inputs are {}, so a shape needs one of those names, not {}{}", model.inputNames(),
                         quote(name), didYouMean(name, model.inputNames()));
      }
    }
    return {model, std::move(traits_), dialect_.storesDeviations(), object_->contains(laminaVersionKey)};
  }

  LayerPtr readAlone() {
    const LayerPtr layer = readLayer(*object_);
    return unknown_.empty() ? layer : nullptr;
  }

  bool hasUnknownLayers() const { return hasUnknownLayers_; }

 private:
  /// One of a model's own layers. In a sketch, one that cannot be read keeps its place.
  LayerPtr readMember(const Config& object) {
    if (!sketch_ || isModelClass(object)) return readLayer(object);
    const std::optional<Sketch> sketch = std::exchange(sketch_, {});  // a wrapper needs real layers inside it
    const std::string path = path_;
    LayerPtr layer;
    std::string reason;
    try {
      layer = readUnlabelled(object);
    } catch (const Error& error) {
      reason = error.what();
    }
    sketch_ = sketch;
    path_ = path;
    if (!unknown_.empty()) reason = std::exchange(unknown_, {}).explain(nameOf(object));
    if (reason.empty()) return layer;
    hasUnknownLayers_ = true;
    return UnknownLayer(object.get<std::string>("class_name"), nameOf(object), reason).share();
  }

  LayerPtr readLayer(const Config& object) {
    const auto place = [&] {
      return fmt::format("layer {} ({})", quote(nameOf(object)), printable(object.get<std::string>("class_name")));
    };
    return withContext(place, [&] { return readUnlabelled(object); });
  }

  /// A layer of any kind, a nested model included. One that is shared between models is read once.
  LayerPtr readUnlabelled(const Config& object) {
    const std::string name = nameOf(object);
    if (LayerPtr known = shared_.find(object, name)) return known;
    const std::string outer = std::exchange(path_, joinPath(path_, name));
    const std::size_t unknownBefore = unknown_.count();
    LayerPtr layer = readReplacement(object);
    if (!layer) layer = isModelClass(object) ? readModelObject(object, false) : readPlainLayer(object);
    if (unknown_.count() == unknownBefore) shared_.add(object, name, layer);
    if (!isModelClass(object)) traits_.setTrainable(*layer, layer->isTrainable());
    LayerAccess::state(*layer).keepsOwnFlag = dialect_.generation() >= 3 && !dialect_.isFirstLamina();
    path_ = outer;
    return layer;
  }

  LayerPtr readReplacement(const Config& object) {
    LayerPtr layer = replacements_.makeFor(path_);
    if (!layer) return nullptr;
    LayerAccess::state(*layer).name = nameOf(object);
    LayerAccess::state(*layer).trainable = object.at("config").config().get("trainable", true);
    traits_.setClass(*layer, withoutPackage(object.get<std::string>("class_name")));
    return layer;
  }

  LayerPtr readPlainLayer(const Config& object) {
    const CustomLayer* custom = findCustomClass(object, options_->customLayers);
    const bool isOp = custom == nullptr && isOperation(object, dialect_);
    if (custom == nullptr && isHubModelClass(object)) return readHubObject(object, false);
    if (LayerPtr traced = tf::TracedLayer::read(object)) return traced;
    if (LayerPtr operation = isOp ? readOperation(object) : nullptr) return operation;
    if (LayerPtr lambda = custom == nullptr && object.at("class_name") == "Lambda" ? readLambda(object) : nullptr)
      return lambda;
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
    if (!layer) fail<ValueError>("the factory for {} gave no layer", quote(custom->className));
    if (custom != nullptr) readCommonOptions(saved.options, *layer);
    checkAllKnown(saved.options, configOf(*layer, [](const Layer&) { return ConfigValue(); }));
    LayerState& state = LayerAccess::state(*layer);
    if (!saved.name.empty()) state.name = saved.name;
    state.trainable = saved.trainable;
    return layer;
  }

  LayerPtr readHubObject(const Config& object, bool isOutermost) {
    const auto input = [&](const TensorType& type, const std::string& name, bool isOnlyInput) {
      return makeInput(type, name, isOutermost, isOnlyInput);
    };
    return readHubModel(object, {&dialect_, files_, options_->ignoreUnknownOptions, isOutermost, input}).share();
  }

  LayerPtr readLambda(const Config& object) const {
    LayerPtr lambda = PythonLambda::read(object, dialect_, options_->definitions);
    if (!lambda) return nullptr;
    // A declared shape may be wrong, so the computed one counts.
    Config understood = lambda->config();
    for (const char* key : {"module", "mask_module", "output_shape", "output_shape_type", "output_shape_module"})
      understood.set(key, {});
    checkAllKnown(canonicalLayer("", object.at("config").config(), dialect_).options, understood);
    return lambda;
  }

  void checkAllKnown(const Config& saved, const Config& understood) const {
    if (!options_->ignoreUnknownOptions) checkOptionsAreKnown(saved, understood);
  }

  Symbol makeInput(TensorType type, const std::string& name, bool isOutermost, bool isOnlyInput,
                   bool isOptional = false) {
    const std::map<std::string, Shape>& shapes = options_->inputShapes;
    const auto chosen = shapes.find(isOnlyInput && !shapes.contains(name) ? "" : name);
    if (isOutermost && chosen != shapes.end()) {
      type.shape = Shape{type.shape.front()} + chosen->second;
      reshapedInputs_.insert(chosen->first);
    }
    return Input(type.shape.slice(1),
                 {.batchSize = type.shape.front(), .dtype = type.dtype, .name = name, .optional = isOptional});
  }

  Symbol readInput(const Config& object, bool isOutermost, bool isOnlyInput) {
    const Config& config = object.at("config").config();
    const auto name = config.get<std::string>("name", "");
    return withContext(fmt::format("layer {} (InputLayer)", quote(name)), [&] {
      checkAllKnown(canonicalLayer("InputLayer", config, dialect_).options, {});
      const std::optional<TensorType> type = declaredInput(config);
      if (!type) throw FormatError("it has no shape");
      Symbol input = makeInput(*type, name, isOutermost, isOnlyInput, config.get("optional", false));
      if (const ConfigValue* dtype = config.find("dtype");
          dtype != nullptr && dtype->isText() && rangeOfNarrowType(dtype->text())) {
        LayerAccess::state(input.layer()).common.dtype = dtype->text();
      }
      return input;
    });
  }

  static bool isInput(const ConfigValue& entry) { return entry.config().at("class_name") == "InputLayer"; }

  LayerPtr readModelObject(const Config& object, bool isOutermost) {
    const ConfigValue& config = object.at("config");
    if (std::ssize(layersOf(config)) > ExpandedSize::maxLayers) {
      fail<FormatError>("a model is limited to {} layers", ExpandedSize::maxLayers);
    }
    const LayerPtr model = object.at("class_name") == "Sequential" ? readSequential(object, isOutermost)
                                                                   : readFunctional(config.config(), isOutermost);
    if (config.isConfig()) {
      checkAllKnown(config.config(), {{"name", {}},
                                      {"trainable", {}},
                                      {"dtype", {}},
                                      {"layers", {}},
                                      {"input_layers", {}},
                                      {"output_layers", {}},
                                      {"build_input_shape", {}}});
      LayerAccess::state(*model).trainable = config.config().get("trainable", true);
      traits_.setTrainable(*model, model->isTrainable());
      // Before Keras 3, nothing inside a frozen model could train.
      if (dialect_.generation() < 3 && !model->isTrainable()) model->setTrainable(false);
    }
    return model;
  }

  LayerPtr readFunctional(const Config& config, bool isOutermost) {
    const ConfigValue::List& saved = config.at("layers").list();
    const bool hasOneInput = std::ranges::count_if(saved, isInput) == 1;
    std::vector<GraphEntry> entries;
    for (const ConfigValue& entry : saved) {
      const Config& object = entry.config();
      const std::optional<Symbol> input =
          isInput(entry) ? std::optional(readInput(object, isOutermost, hasOneInput)) : std::nullopt;
      const LayerPtr layer = input ? input->layer().share() : readMember(object);
      entries.push_back({object.get("name", layer->name()), layer, &object, input,
                         replacements_.has(joinPath(path_, nameOf(object))) && isOperation(object, dialect_)});
    }
    return unknown_.empty() ? connectGraph(entries, config, dialect_, sketch_).share() : Identity().share();
  }

  LayerPtr readSequential(const Config& object, bool isOutermost) {
    Layers layers;
    const ConfigValue& config = object.at("config");
    std::optional<Symbol> input;
    std::map<std::string, std::pair<const Config*, LayerPtr>> byName;  // a layer that was added twice is saved twice
    std::vector<const Config*> objects;
    for (const ConfigValue& entry : layersOf(config)) {
      if (isInput(entry) && layers.empty()) {
        input = readInput(entry.config(), isOutermost, true);
        continue;
      }
      const LayerPtr layer = readMember(*objects.emplace_back(&entry.config()));
      if (addsMeasure(*layer)) fail<FormatError>("a Sequential model does not record what its {} reads", label(*layer));
      const auto [first, isNew] = byName.try_emplace(layer->name(), &entry.config(), layer);
      layers.push_back(isNew || !isSameLayer(*first->second.first, entry.config()) ? layer : first->second.second);
    }
    if (!unknown_.empty()) return Identity().share();

    if (const std::optional<TensorType> type = input ? std::nullopt : impliedInput(object, layers, isOutermost)) {
      input = makeInput(*type, layers.empty() ? "" : layers[0]->name() + "_input", isOutermost, true);  // as Keras 2
    }
    const ModelOptions options{.name = nameOf(object)};
    if (sketch_) return sketch_->sequence(input, layers, objects, options).share();
    Sequential model = input ? Sequential(*input, options) : Sequential(options);
    for (const LayerPtr& layer : layers) model.add(input ? *fittedToIntegers(*layer, model.outputs()[0]) : *layer);
    return model.share();
  }

  /// Where else a Sequential model without an InputLayer may tell its input's shape.
  std::optional<TensorType> impliedInput(const Config& object, const Layers& layers, bool isOutermost) const {
    const ConfigValue& config = object.at("config");
    if (!layers.empty()) {
      const auto* nested = dynamic_cast<const Model*>(layers[0].get());
      if (nested != nullptr && nested->isBuilt() && nested->inputs()[0].type() != unknownType) {
        return nested->inputs()[0].type();
      }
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

  const Config* object_;
  const std::optional<Archive>* files_;
  Dialect dialect_;
  const LoadOptions* options_;
  Replacements replacements_;
  std::optional<Sketch> sketch_;
  std::string path_;  // of the layer that is being read
  bool hasUnknownLayers_ = false;
  UnknownClasses unknown_;
  SavedTraits traits_;
  std::deque<CanonicalLayer> canonical_;  // kept, since `shared_` points to the layers inside them
  SharedLayers shared_;
  std::set<std::string> reshapedInputs_;
};

}  // namespace

ReadModel readModel(const ModelDescription& saved, const LoadOptions& options) {
  ReadModel read = ModelReader(saved, options).read();
  read.hasOwnWeights = options.weights.empty();
  read.generation = saved.dialect.generation();
  read.hasNewHead = options.preset.numClasses.has_value();
  if (options.compile) readCompileConfig(saved.object.get<ConfigValue>("compile_config", {}), read.model);
  if (options.compile && !read.model.isCompiled()) compileIfTask(read.model);
  if (options.compile && saved.trainingJson)
    readCompileConfig(withContext("training_config", [&] { return parseJson(*saved.trainingJson); }), read.model);
  return read;
}

LayerPtr tryToReadLayer(const Config& object, const Dialect& dialect, LoadOptions options) try {
  options.replacements.clear();
  return ModelReader({object, dialect, ""}, options).readAlone();
} catch (const Error&) {
  return nullptr;
}

SketchedModel sketchModel(const ModelDescription& saved, const LoadOptions& options) {
  ModelReader reader(saved, options, Sketch(options.inputShapes.empty()));
  return {reader.read().model, reader.hasUnknownLayers()};
}

}  // namespace lamina::detail
