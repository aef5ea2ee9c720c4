#include "import/tensorflow/traced_layer.hpp"
#include "keras/weights/old_forms.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace lamina::detail {
namespace {

using ObjectId = tf::ObjectGraph::Id;

class ObjectReader {
 public:
  ObjectReader(const tf::Checkpoint& checkpoint, Leniency& leniency)
      : checkpoint_(&checkpoint), objects_(&checkpoint.objects()), assignments_(leniency) {}

  Change read(const Model& model) && {
    const Layers layers = weightedLayersOf(model);
    // A model that is one trace has the root's own attributes.
    const auto* whole = layers.size() == 1 ? dynamic_cast<const tf::TracedLayer*>(layers[0].get()) : nullptr;
    const auto isAtRoot = [&](const tf::Traces::Weight& weight) { return follow(0, weight.path).has_value(); };
    if (whole != nullptr && std::ranges::all_of(whole->traces().weights, isAtRoot)) {
      readLayer(*whole, 0);
    } else if (!layers.empty() || !weightedChildrenOf(0).empty()) {
      readLayer(model, findModel());
    }
    return std::move(assignments_).take();
  }

 private:
  static Layers weightedLayersOf(const Model& model) {
    Layers layers = model.layers();
    std::erase_if(layers, [](const LayerPtr& layer) { return variablesOf(*layer).empty(); });
    return layers;
  }

  /// Without the idf weights, which belong to a vocabulary.
  std::vector<ObjectId> variablesUnder(ObjectId object) const {
    std::vector<ObjectId> variables;
    for (const tf::ObjectGraph::Descendant& each : objects_->descendants(object)) {
      if (checkpoint_->valueOf(each.id) && !each.name.ends_with("idf_weights") && each.name != "num_documents")
        variables.push_back(each.id);
    }
    return variables;
  }

  std::vector<ObjectId> weightedChildrenOf(ObjectId model) const {
    std::vector<ObjectId> layers;
    for (const auto& [name, child] : objects_->children(model)) {
      if (name.starts_with("layer_with_weights-") && !variablesUnder(child).empty()) layers.push_back(child);
    }
    return layers;
  }

  /// It is the root, unless a `tf.train.Checkpoint` holds it under some name.
  ObjectId findModel() const {
    if (!weightedChildrenOf(0).empty()) return 0;
    std::vector<tf::ObjectGraph::Child> models = objects_->children(0);
    std::erase_if(models, [this](const tf::ObjectGraph::Child& child) { return weightedChildrenOf(child.id).empty(); });
    if (models.empty()) throw FormatError("the checkpoint has no weights of a functional or Sequential model");
    if (models.size() > 1)
      fail<FormatError>("the checkpoint holds several models, such as {} and {}", quote(models[0].name),
                        quote(models[1].name));
    return models[0].id;
  }

  std::optional<ObjectId> follow(std::optional<ObjectId> object, const std::vector<std::string>& path) const {
    for (const std::string& name : path) object = object ? attributeOf(*object, name) : std::nullopt;
    return object;
  }

  std::optional<ObjectId> attributeOf(ObjectId object, const std::string& name) const {
    const std::optional<ObjectId> found = objects_->child(object, name);
    return found ? found : objects_->child(object, '_' + name);
  }

  void readLayer(const Layer& layer, ObjectId object) {
    if (!seen_.insert(&LayerAccess::state(layer)).second) return;
    if (const auto* traced = dynamic_cast<const tf::TracedLayer*>(&layer)) return readTraced(*traced, object);
    if (const auto* model = dynamic_cast<const Model*>(&layer)) {
      const Layers layers = weightedLayersOf(*model);
      const std::vector<ObjectId> stored = weightedChildrenOf(object);
      if (layers.size() != stored.size())
        fail<FormatError>("{} has {} with weights, but the checkpoint has {}", label(layer),
                          countOf(layers.size(), "layer"), stored.size());
      for (std::size_t index = 0; index < layers.size(); ++index) readLayer(*layers[index], stored[index]);
      return;
    }
    std::vector<ObjectId> own = variablesUnder(object);
    for (std::size_t place = 0; const auto& [name, inner] : LayerAccess::state(layer).sublayers) {
      // Keras 2 numbers the items of a list.
      const std::size_t slash = name.find('/');
      const std::optional<ObjectId> child = slash == std::string::npos
                                                ? attributeOf(object, name)
                                                : follow(object, {name.substr(0, slash), std::to_string(place++)});
      if (variablesOf(*inner).empty()) continue;
      if (!child) fail<FormatError>("{}: the checkpoint has nothing for its {}", label(layer), quote(name));
      readLayer(*inner, *child);
      const std::vector<ObjectId> taken = variablesUnder(*child);
      std::erase_if(own, [&](ObjectId variable) { return std::ranges::count(taken, variable) != 0; });
    }
    readOwn(layer, object, own);
  }

  /// By their attributes if all have one, and otherwise in their order.
  void readOwn(const Layer& layer, ObjectId object, const std::vector<ObjectId>& stored) {
    std::vector<HeldVariable> held = variablesOf(layer);
    std::erase_if(held, [&](const HeldVariable& each) { return *each.owner != layer; });
    std::vector<const HeldVariable*> variables;
    std::vector<ObjectId> named;
    for (const HeldVariable& each : held) {
      variables.push_back(&each);
      const std::optional<ObjectId> found = attributeOf(object, each.variable->name());
      if (found && checkpoint_->valueOf(*found)) named.push_back(*found);
    }
    // A wrapper may also have a weight of the layer inside it as an attribute.
    const bool takesNamed = named.size() == variables.size() && stored.size() <= named.size();
    std::vector<StoredArray> arrays;
    for (const ObjectId variable : takesNamed ? named : stored)
      arrays.push_back(checkpoint_->valueOf(variable).value());
    assignConverted(layer, variables, arrays, {}, assignments_);
  }

  void readTraced(const tf::TracedLayer& layer, ObjectId object) {
    const std::vector<VariablePtr>& variables = LayerAccess::state(layer).variables;
    std::map<std::string_view, VariablePtr> byName;
    for (const VariablePtr& variable : variables) byName.emplace(variable->name(), variable);
    for (const tf::Traces::Weight& weight : layer.traces().weights) {
      const std::optional<ObjectId> found = follow(object, weight.path);
      const std::optional<StoredArray> array = found ? checkpoint_->valueOf(*found) : std::nullopt;
      if (!array) fail<FormatError>("{}: the checkpoint lacks its weight {}", label(layer), quote(weight.name));
      assignments_.add(layer, byName.at(weight.name), *array);
    }
  }

  const tf::Checkpoint* checkpoint_;
  const tf::ObjectGraph* objects_;
  Assignments assignments_;
  std::unordered_set<const LayerState*> seen_;
};

}  // namespace

Change readObjectWeights(const tf::Checkpoint& checkpoint, const Model& model, Leniency& leniency) {
  if (leniency.byName)
    throw FormatError("a checkpoint does not go by the layers' names: try skipMismatch without byName");
  return ObjectReader(checkpoint, leniency).read(model);
}

}  // namespace lamina::detail
