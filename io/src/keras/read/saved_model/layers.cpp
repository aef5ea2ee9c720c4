#include "keras/read/saved_model/layers.hpp"

#include "import/tensorflow/machine.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "keras/dialects/shared_layers.hpp"
#include "keras/read/model_reader.hpp"
#include "keras/read/replacements.hpp"
#include "keras/read/saved_model/masks.hpp"
#include "keras/read/saved_model/traced_calls.hpp"
#include "keras/read/saved_model/vocabularies.hpp"

namespace lamina::detail {
namespace {

using Id = tf::SavedModel::Id;

class LayerCompleter {
 public:
  LayerCompleter(const ModelDescription& saved, const tf::SavedModel& model, const LoadOptions& options)
      : saved_(&saved), model_(&model), options_(&options), replacements_(saved.object, options.replacements) {}

  Config run() {
    Config object = completeModel(saved_->object, 0, "");
    for (const auto& [variable, traced] : tracedVariables_) {
      if (owners_[variable].size() > 1) fail<FormatError>("the layer {} shares a weight with another", quote(traced));
    }
    return object;
  }

 private:
  Config completeModel(Config object, Id node, const std::string& path) {
    std::map<std::string, Id> nodes;
    for (const auto& [attribute, child] : model_->objects().children(node)) {
      if (attribute.starts_with("layer-")) nodes.emplace(model_->metadataOf(child).get<std::string>("name", ""), child);
    }
    ConfigValue::List layers = layersOf(object.at("config"));
    for (ConfigValue& entry : layers) {
      const auto found = nodes.find(entry.config().get("name", nameOf(entry.config())));
      if (found == nodes.end() || entry.config().at("class_name") == "InputLayer") continue;
      Config layer = completeLayer(entry.config(), found->second, path, found->first);
      layer.set(SharedLayers::idKey, found->second);
      entry = std::move(layer);
    }
    if (path.empty()) addInputIfDeferred(object, layers);
    Config config = object.at("config").isList() ? Config() : object.get<Config>("config");
    config.set("layers", std::move(layers));
    object.set("config", std::move(config));
    return object;
  }

  Config completeLayer(const Config& object, Id node, const std::string& outer, const std::string& name) {
    const std::string path = joinPath(outer, name);
    const ConfigValue& config = object.at("config");
    if (isModelClass(object) && (config.isList() || config.config().contains("layers")))
      return completeModel(object, node, path);
    for (const tf::ObjectGraph::Descendant& inner : model_->objects().descendants(node)) {
      if (model_->variable(inner.id)) owners_[inner.id].insert(node);
    }
    if (replacements_.has(path) || findCustomClass(object, options_->customLayers) != nullptr) return object;
    return withContext("layer " + quote(path), [&] { return builtInOrTraced(object, node, outer, name); });
  }

  Config builtInOrTraced(const Config& object, Id node, const std::string& outer, const std::string& name) {
    Config layer = withVocabulary(object, *model_, node);
    const bool isLambda = object.at("class_name") == "Lambda";
    if (!isLambda && isBuiltIn(layer)) return layer;
    std::optional<TracedCalls> traced = traceCalls(object, *model_, node);
    if (!traced || (isLambda && !canRun(traced->traces))) return layer;
    const std::string path = joinPath(outer, name);
    for (const Id variable : traced->variables) tracedVariables_.emplace(variable, path);
    masks().settle(path, outer.empty(), *traced);
    Config standIn = tf::tracedObject(withoutPackage(object.get<std::string>("class_name")), name,
                                      object.at("config").config().get("trainable", true), traced->traces);
    if (object.contains("inbound_nodes")) standIn.set("inbound_nodes", traced->calls);
    return standIn;
  }

  /// Someone's own class may have the name of one of Keras', but then it seldom has any of its options.
  bool isBuiltIn(const Config& object) const {
    const LayerPtr layer = tryToReadLayer(object, saved_->dialect, *options_);
    auto options = object.get<Config>("config");
    for (const std::string_view key : {"name", "trainable", "dtype", "batch_input_shape"}) options.erase(key);
    if (!layer || !options.empty()) return layer != nullptr;
    options = layer->config();
    options.erase("old_mask_rules");
    return options.empty();
  }

  static bool canRun(const tf::Traces& traces) try {
    for (const tf::Traces::Variant& variant : traces.variants) tf::checkOpsAreKnown(variant.function);
    return true;
  } catch (const FormatError&) {
    return false;
  }

  /// Before TensorFlow 2.3, a Sequential model that got its shape from a call did not note it.
  void addInputIfDeferred(const Config& object, ConfigValue::List& layers) const {
    if (object.at("class_name") != "Sequential" || layers.empty()) return;
    if (layers[0].config().at("class_name") == "InputLayer") return;
    const std::vector<tf::SavedModel::Trace> traces = tf::ObjectTraces(*model_, 0).tracesOf("_default_save_signature");
    const std::vector<Config> inputs = traces.empty() ? std::vector<Config>() : tf::tensorsIn(traces[0].arguments);
    if (inputs.size() != 1 || !tf::inputOf(inputs[0]).shape) return;
    const auto [shape, type, isMasked] = tf::inputOf(inputs[0]);
    layers.emplace(
        layers.begin(),
        Config{{"class_name", "InputLayer"},
               {"config", Config{{"name", inputs[0].at("name")}, {"batch_input_shape", shape}, {"dtype", type}}}});
  }

  const MaskUse& masks() {
    if (!masks_) masks_.emplace(*saved_, *model_);
    return *masks_;
  }

  const ModelDescription* saved_;
  const tf::SavedModel* model_;
  const LoadOptions* options_;
  Replacements replacements_;
  std::optional<MaskUse> masks_;
  std::map<Id, std::set<Id>> owners_;          // of each variable
  std::map<Id, std::string> tracedVariables_;  // with the path of a layer whose trace takes it
};

}  // namespace

Config completeLayers(const ModelDescription& saved, const tf::SavedModel& model, const LoadOptions& options) {
  return LayerCompleter(saved, model, options).run();
}

}  // namespace lamina::detail
