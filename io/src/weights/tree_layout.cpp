#include "core/fail.hpp"
#include "layers/naming.hpp"
#include "weights/weights.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>
#include <unordered_set>

namespace lamina::detail {
namespace {

/// A layer's own variables as Keras numbers them: those that can be trained first, whether it is frozen or not.
std::vector<VariablePtr> ownVariables(const Layer& layer) {
  std::vector<VariablePtr> variables = LayerAccess::state(layer).variables;
  std::ranges::stable_partition(variables, [](const VariablePtr& variable) { return variable->options().trainable; });
  return variables;
}

std::string groupStem(const Layer& layer) {
  return layer.className() == "GroupQueryAttention" ? "grouped_query_attention" : snakeCase(layer.className());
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

  const StoredArray* anyArray() const {
    if (array) return &*array;
    for (const auto& entry : children) {
      if (const StoredArray* found = entry.second->anyArray()) return found;
    }
    return nullptr;
  }
};

/// A path's parts in today's spelling, if it is that of a weight.
std::optional<std::vector<std::string>> weightPath(std::string path) {
  constexpr std::size_t deepest = 512;
  std::ranges::replace(path, '\\', '/');  // tf.keras on Windows
  std::vector<std::string> parts;
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part.begin(), part.end());
    if (name == "optimizer" || name == "metrics" || name == "seed_generator") return std::nullopt;
    parts.emplace_back(name == "_layer_checkpoint_dependencies" ? "layers"
                                                                : name.substr(name.starts_with('_') ? 1 : 0));
  }
  if (parts.size() > deepest) fail<FormatError>("its groups are nested more than {} deep", deepest);
  const bool isWeight =
      parts.size() >= 2 && parts[parts.size() - 2] == "vars" && (parts[0] == "layers" || parts[0] == "vars");
  return isWeight ? std::optional(parts) : std::nullopt;
}

class TreeReader {
 public:
  explicit TreeReader(const LayerOrder& order) : order_(&order) {}

  void read(const Layer& layer, Group group) {
    std::vector<StoredArray> arrays;
    for (const auto& entry : group.takeFirst("vars").children) {
      if (entry.second->array) arrays.push_back(*entry.second->array);
    }
    assignments_.add(layer, ownVariables(layer), arrays);

    if (const auto* model = dynamic_cast<const Model*>(&layer)) {
      // Releases disagree on which numbers they skip, but within a class the order is always that of the layers.
      Group layers = group.takeFirst("layers");
      for (const LayerPtr& inner : order_->of(*model)) {
        if (claim(*inner)) read(*inner, layers.takeFirst(splitNumber(groupStem(*inner)).first));
      }
      checkUsedUp(layers);
    } else {
      for (const auto& [name, inner] : LayerAccess::state(layer).sublayers) {
        if (claim(*inner)) read(*inner, std::exchange(descend(group, name), {}));
      }
    }
    checkUsedUp(group);
  }

  void commit() { assignments_.commit(); }

 private:
  /// Whether the layer has weights that were not read yet. A shared layer is stored where it first occurs.
  bool claim(const Layer& layer) {
    const bool hasUnread = std::ranges::any_of(
        variablesOf(layer), [this](const HeldVariable& held) { return !seen_.contains(held.variable.get()); });
    for (const VariablePtr& variable : LayerAccess::state(layer).variables) seen_.insert(variable.get());
    return hasUnread;
  }

  static Group& descend(Group& group, std::string_view path) {
    Group* current = &group;
    for (const auto part : std::views::split(path, '/')) {
      const std::string_view name(part.begin(), part.end());
      current = &current->child(std::string(name.substr(name.starts_with('_') ? 1 : 0)));
    }
    return *current;
  }

  static void checkUsedUp(const Group& group) {
    if (const StoredArray* surplus = group.anyArray()) {
      fail<FormatError>("the file has weights that no layer of the model takes, such as {}", quote(surplus->path));
    }
  }

  const LayerOrder* order_;
  Assignments assignments_;
  std::unordered_set<const Variable*> seen_;
};

void writeLayer(Hdf5Writer& file, const std::string& prefix, const Layer& layer,
                std::unordered_set<const LayerState*>& written) {
  const LayerState& state = LayerAccess::state(layer);
  if (!written.insert(&state).second) return;
  file.addGroup(prefix + "vars");
  int index = 0;
  for (const VariablePtr& variable : ownVariables(layer)) {
    file.addArray(prefix + "vars/" + std::to_string(index++), variable->value());
  }

  const bool isModel = dynamic_cast<const Model*>(&layer) != nullptr;
  std::map<std::string, long> counts;
  for (const auto& [name, inner] : state.sublayers) {
    const std::string stem = groupStem(*inner);
    writeLayer(file, prefix + (isModel ? "layers/" + numberedName(stem, counts[stem]++) : name) + "/", *inner, written);
  }
}

}  // namespace

void readWeightTree(const std::vector<Hdf5Reader>& shards, const Model& model, const LayerOrder& order) {
  Group root;
  for (const Hdf5Reader& shard : shards) {
    for (const std::string& path : shard.paths()) {
      const std::optional<std::vector<std::string>> parts = weightPath(path);
      if (!parts) continue;
      Group* group = &root;
      for (const std::string& part : *parts) group = &group->child(part);
      if (group->array) fail<FormatError>("the weight {} is stored twice", quote(path));
      group->array = {shard, path};
    }
  }
  TreeReader reader(order);
  reader.read(model, std::move(root));
  reader.commit();
}

void writeWeightTree(Hdf5Writer& file, const Model& model) {
  std::unordered_set<const LayerState*> written;
  writeLayer(file, "", model, written);
}

}  // namespace lamina::detail
