#include "containers/preset.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"
#include "keras/weights/vocabulary_file.hpp"
#include "keras/weights/weights.hpp"
#include "layers/naming.hpp"
#include "models/hub_origin.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>
#include <unordered_set>

namespace lamina::detail {
namespace {

constexpr const char* vocabularyFile = "vocabulary.txt";
constexpr const char* idfWeights = "idf_weights";

std::string groupStem(const std::string& className) {
  return className == "GroupQueryAttention" ? "grouped_query_attention" : snakeCase(className);
}

/// "dense_12" is ("dense", 12), "dense" is ("dense", 0), and "3" is ("", 3).
std::pair<std::string, long> splitNumber(const std::string& name) {
  const std::size_t start = name.rfind('_') + 1;
  long number = 0;
  const auto [end, error] = std::from_chars(name.data() + start, name.data() + name.size(), number);
  if (error != std::errc() || end != name.data() + name.size()) return {name, 0};
  return {name.substr(0, start == 0 ? 0 : start - 1), number};
}

/// The groups that hold arrays, or lead to some. Each entry is removed as a layer takes it.
struct Group {
  using Children = std::map<std::pair<std::string, long>, std::unique_ptr<Group>>;

  std::optional<StoredArray> array;
  std::string asset;  ///< The name of a file in the archive
  Children children;

  Group& child(const std::string& name) {
    std::unique_ptr<Group>& found = children[splitNumber(name)];
    if (!found) found = std::make_unique<Group>();
    return *found;
  }

  /// Takes out the lowest-numbered child with this stem, or gives an empty group.
  Group takeFirst(const std::string& stem) {
    const auto found = children.lower_bound({stem, 0});
    if (found == children.end() || found->first.first != stem) return {};
    return std::move(*children.extract(found).mapped());
  }

  Group& descend(const std::vector<std::string>& path) {
    Group* current = this;
    for (const std::string& name : path) current = &current->child(name);
    return *current;
  }

  const std::string* anyPath() const {
    if (array) return &array->path;
    if (!asset.empty()) return &asset;
    for (const auto& entry : children) {
      if (const std::string* found = entry.second->anyPath()) return found;
    }
    return nullptr;
  }
};

/// In today's spelling.
std::vector<std::string> partsOf(std::string path) {
  constexpr std::size_t deepest = 512;
  std::ranges::replace(path, '\\', '/');  // tf.keras on Windows
  std::vector<std::string> parts;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part.begin(), part.end());

    parts.emplace_back(name == "_layer_checkpoint_dependencies" ? "layers"
                                                                : name.substr(name.starts_with('_') ? 1 : 0));
  }
  if (parts.size() > deepest) fail<FormatError>("its groups are nested more than {} deep", deepest);
  return parts;
}

/// False for the state of training, and for TextVectorization's second copy of its vocabulary.
bool belongsToLayer(const std::vector<std::string>& parts) {
  constexpr std::array<std::string_view, 5> others{"optimizer", "metrics", "seed_generator", "generator",
                                                   "lookup_layer"};
  return !parts.empty() && (parts[0] == "layers" || parts[0] == "vars") &&
         std::ranges::find_first_of(parts, others) == parts.end();
}

/// Without LoRA's factors, whose product is saved as a part of the kernel.
std::vector<VariablePtr> storedVariablesOf(const Layer& layer) {
  const LayerState& state = LayerAccess::state(layer);
  std::vector<VariablePtr> variables = state.variables;
  std::erase_if(variables,
                [&](const VariablePtr& own) { return state.common.lora && state.common.lora->isFactor(own); });
  return variables;
}

class TreeReader {
 public:
  TreeReader(const SavedTraits& traits, const Archive* archive, Leniency& leniency)
      : traits_(&traits), archive_(archive), assignments_(leniency) {}

  void read(const Layer& layer, Group group) {
    if (Vocabulary* vocabulary = Vocabulary::of(layer))
      withContext([&] { return label(layer); }, [&] { readVocabulary(*vocabulary, group); });
    std::vector<StoredArray> arrays;
    for (const auto& entry : group.takeFirst("vars").children) {
      if (entry.second->array) arrays.push_back(*entry.second->array);
    }
    if (const std::optional<Lora>& lora = LayerAccess::state(layer).common.lora) {
      for (const VariablePtr& factor : {lora->a, lora->b})
        assignments_.add(factor, Tensor::zeros(factor->type().shape));
    }
    const std::vector<VariablePtr> variables = storedVariablesOf(layer);
    if (assignments_.acceptsCount(layer, variables.size(), arrays.size())) {
      for (std::size_t index = 0; index < variables.size(); ++index)
        assignments_.add(layer, variables[index], arrays[index]);
    }

    if (const auto* model = dynamic_cast<const Model*>(&layer)) {
      // Releases disagree on which numbers they skip, but within a class the order is always that of the layers.
      Group layers = group.takeFirst("layers");
      for (const LayerPtr& inner : model->layers()) {
        if (claim(*inner)) read(*inner, layers.takeFirst(splitNumber(groupStem(traits_->classOf(*inner))).first));
      }
      checkUsedUp(layers);
    } else {
      for (const auto& [name, inner] : LayerAccess::state(layer).sublayers) {
        if (claim(*inner)) read(*inner, std::exchange(group.descend(partsOf(name)), {}));
      }
    }
    checkUsedUp(group);
  }

  Change take() { return std::move(assignments_).take(); }

 private:
  /// Whether the layer has weights that were not read yet. A shared layer is stored where it first occurs.
  bool claim(const Layer& layer) { return hasUnread(layer) && seen_.insert(&LayerAccess::state(layer)).second; }

  /// Keras keeps adapted tokens in files of their own, and lamina keeps all tokens in the config.
  bool isStored(const Vocabulary* vocabulary) const {
    if (vocabulary == nullptr) return false;
    return vocabulary->settings().mode == OutputMode::TfIdf || !vocabulary->contents().table ||
           (archive_ != nullptr && !vocabulary->wasGiven());
  }

  bool hasUnread(const Layer& layer) const {
    const LayerState& state = LayerAccess::state(layer);
    if (seen_.contains(&state)) return false;
    return !state.variables.empty() || isStored(Vocabulary::of(layer)) ||
           std::ranges::any_of(state.sublayers,
                               [this](const LayerState::Sublayer& inner) { return hasUnread(*inner.layer); });
  }

  void readVocabulary(Vocabulary& vocabulary, Group& group) {
    const std::string asset = group.takeFirst(vocabularyFile).asset;
    const std::optional<StoredArray> weightArray = group.child("vars").takeFirst(idfWeights).array;
    const std::vector<std::string> tokens =
        asset.empty() ? vocabulary.listTokens() : withContext(printable(asset), [&] {
          return parseVocabulary(archive_->open(asset, maxJsonBytes).readAll(maxJsonBytes),
                                 vocabulary.settings().declaredSize);
        });
    if (tokens.empty())
      throw FormatError("its vocabulary is in neither the config nor the weights: only a .keras file has it");
    std::vector<float> weights;
    if (weightArray) {
      if (weightArray->shape().elementCount() > vocabulary.depth().value())
        throw FormatError("it has more idf weights than tokens");
      weights = weightArray->read(DType::Float32).toVector();
      weights.resize(std::min(weights.size(), tokens.size()));  // without the padding
    }
    assignments_.add(vocabulary, vocabulary.prepare(tokens, std::move(weights)));
  }

  void checkUsedUp(const Group& group) const {
    if (assignments_.leniency().skipsMismatch) return;
    if (const std::string* surplus = group.anyPath()) {
      fail<FormatError>("the file has weights that no layer of the model takes, such as {}", quote(*surplus));
    }
  }

  const SavedTraits* traits_;
  const Archive* archive_;  // null unless it has vocabularies
  Assignments assignments_;
  std::unordered_set<const LayerState*> seen_;
};

void writeLayer(Hdf5Writer& file, const std::string& prefix, const Layer& layer,
                std::unordered_set<const LayerState*>& written) {
  const LayerState& state = LayerAccess::state(layer);
  if (!written.insert(&state).second) return;
  file.addGroup(prefix + "vars");
  int index = 0;
  for (const VariablePtr& variable : storedVariablesOf(layer)) {
    file.addArray(prefix + "vars/" + std::to_string(index++), savedValueOf(layer, variable));
  }

  if (const Vocabulary* vocabulary = Vocabulary::of(layer);
      vocabulary != nullptr && vocabulary->settings().mode == OutputMode::TfIdf) {
    const Tensor weights = vocabulary->paddedWeights(vocabulary->contents());
    file.addArray(prefix + "vars/" + idfWeights, weights);
    if (layer.className() == "TextVectorization") file.addArray(prefix + "_lookup_layer/vars/" + idfWeights, weights);
  }
  const bool isModel = dynamic_cast<const Model*>(&layer) != nullptr;
  std::map<std::string, long> counts;
  for (const auto& [name, inner] : state.sublayers) {
    const std::string stem = groupStem(inner->className());
    writeLayer(file, prefix + (isModel ? "layers/" + numberedName(stem, counts[stem]++) : name) + "/", *inner, written);
  }
}

Group treeOf(const std::vector<Hdf5Reader>& shards, const Leniency& leniency) {
  if (leniency.byName)
    throw FormatError("this layout does not go by the layers' names: try skipMismatch without byName");
  Group root;
  for (const Hdf5Reader& shard : shards) {
    for (const std::string& path : shard.paths()) {
      const std::vector<std::string> parts = partsOf(path);
      if (!belongsToLayer(parts) || parts.size() < 2 || parts[parts.size() - 2] != "vars") continue;
      Group& group = root.descend(parts);
      if (group.array) fail<FormatError>("the weight {} is stored twice", quote(path));
      group.array = shard.array(path);
    }
  }
  return root;
}

}  // namespace

Change readPresetWeights(const Archive& preset, const Model& model, bool hasNewHead, Leniency& leniency) {
  const SavedTraits traits;
  TreeReader reader(traits, nullptr, leniency);
  const Model backbone = backboneOfTask(model).value_or(model);
  reader.read(backbone, treeOf(presetWeights(preset, "model"), leniency));
  if (!hasNewHead && variablesOf(model).size() > variablesOf(backbone).size()) {
    reader.read(model, treeOf(presetWeights(preset, "task"), leniency));
  }
  return reader.take();
}

Change readWeightTree(const std::vector<Hdf5Reader>& shards, const Archive* archive, const Model& model,
                      const SavedTraits& traits, Leniency& leniency) {
  Group root = treeOf(shards, leniency);
  bool hasVocabularies = false;
  for (const std::string& name : archive != nullptr ? archive->list("assets") : std::vector<std::string>()) {
    const std::vector<std::string> parts = partsOf(name.substr(name.find('/') + 1));
    if (!belongsToLayer(parts) || parts.back() != vocabularyFile) continue;
    root.descend(parts).asset = name;
    hasVocabularies = true;
  }
  TreeReader reader(traits, hasVocabularies ? archive : nullptr, leniency);
  reader.read(model, std::move(root));
  return reader.take();
}

void writeWeightTree(Hdf5Writer& file, const Model& model) {
  std::unordered_set<const LayerState*> written;
  writeLayer(file, "", model, written);
}

}  // namespace lamina::detail
