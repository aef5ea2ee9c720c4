#include "core/fail.hpp"
#include "keras/saved_names.hpp"
#include "weights/old_forms.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>

namespace lamina::detail {
namespace {

std::string join(const std::string& group, const std::string& name) { return group == "." ? name : group + "/" + name; }

/// A long list is split over numbered attributes.
std::vector<std::string> readList(const Hdf5Reader& file, const std::string& group, const std::string& attribute) {
  if (std::optional<std::vector<std::string>> whole = file.texts(group, attribute)) return std::move(*whole);
  std::vector<std::string> joined;
  for (int index = 0; const auto part = file.texts(group, attribute + std::to_string(index)); ++index) {
    joined.insert(joined.end(), part->begin(), part->end());
  }
  return joined;
}

/// The earliest files list nothing, but number their groups and arrays.
std::vector<std::string> listOrCount(const Hdf5Reader& file, const std::string& group, const std::string& attribute,
                                     std::string_view stem) {
  std::vector<std::string> names = readList(file, group, attribute);
  if (!names.empty() || file.texts(group, attribute)) return names;
  while (file.contains(join(group, fmt::format("{}_{}", stem, names.size()))))
    names.push_back(fmt::format("{}_{}", stem, names.size()));
  return names;
}

std::vector<std::string> layerNames(const Hdf5Reader& file, const std::string& root) {
  return listOrCount(file, root, "layer_names", "layer");
}
std::vector<std::string> weightNames(const Hdf5Reader& file, const std::string& group) {
  return listOrCount(file, group, "weight_names", "param");
}

/// A layer that is not a model, with weights that go together.
struct Leaf {
  LayerPtr layer;
  bool isInFrozenModel;
  std::vector<HeldVariable> variables;  ///< The trainable ones first
};

void collectLeaves(const LayerPtr& layer, const LayerOrder& order, bool frozen,
                   std::unordered_set<const LayerState*>& seen, std::vector<Leaf>& leaves) {
  if (!seen.insert(&LayerAccess::state(*layer)).second) return;
  if (const auto* model = dynamic_cast<const Model*>(layer.get())) {
    // Keras 3 restores a functional model's own flag, but not a Sequential one's.
    frozen = frozen || (!model->isTrainable() && model->className() == "Functional");
    for (const LayerPtr& inner : order.of(*model)) collectLeaves(inner, order, frozen, seen, leaves);
  } else if (std::vector<HeldVariable> variables = variablesOf(*layer); !variables.empty()) {
    std::ranges::stable_partition(variables, &HeldVariable::trainable);
    leaves.push_back({layer, frozen, std::move(variables)});
  }
}

std::vector<Leaf> leavesOf(const LayerPtr& layer, const LayerOrder& order) {
  std::unordered_set<const LayerState*> seen;
  std::vector<Leaf> leaves;
  collectLeaves(layer, order, false, seen, leaves);
  return leaves;
}

struct Slot {
  const Leaf* leaf;
  const HeldVariable* held;
};

/// A nested model is one group: all its trainable weights, and then the rest. Releases differ on what freezing does.
using IsTrainable = bool (*)(const Slot&);
constexpr std::array<IsTrainable, 4> orderings{
    [](const Slot& slot) { return slot.held->trainable && !slot.leaf->isInFrozenModel; },
    [](const Slot& slot) { return slot.held->trainable; },
    [](const Slot& slot) { return slot.held->variable->options().trainable; },
    [](const Slot&) { return false; },
};

std::vector<Slot> slotsOf(const std::vector<Leaf>& leaves, IsTrainable isTrainable) {
  std::vector<Slot> slots;
  for (const Leaf& leaf : leaves) {
    for (const HeldVariable& held : leaf.variables) slots.push_back({&leaf, &held});
  }
  std::ranges::stable_partition(slots, isTrainable);
  return slots;
}

/// The layer whose name comes first among the leading parts of a weight's name, such as "model/dense/kernel:0".
const Leaf* ownerOf(std::string_view weight, const std::map<std::string, const Leaf*, std::less<>>& byName) {
  constexpr std::size_t none = std::string_view::npos;
  for (; weight.find('/') != none; weight.remove_prefix(weight.find('/') + 1)) {
    for (std::size_t end = weight.rfind('/'); end != none && end > 0; end = weight.rfind('/', end - 1)) {
      if (const auto found = byName.find(weight.substr(0, end)); found != byName.end()) return found->second;
    }
  }
  return nullptr;
}

/// Which layers were frozen as the weights were saved may not be on record, so names are the better guide, where they
/// account for every weight.
std::optional<std::vector<Slot>> slotsByName(const std::vector<Leaf>& leaves, const std::vector<std::string>& names) {
  std::map<std::string, const Leaf*, std::less<>> byName;
  for (const Leaf& leaf : leaves) {
    if (!byName.emplace(leaf.layer->name(), &leaf).second) return std::nullopt;
  }
  std::map<const Leaf*, std::size_t> taken;
  std::vector<Slot> slots;
  for (const std::string& name : names) {
    const Leaf* owner = ownerOf(name, byName);
    if (owner == nullptr || taken[owner] == owner->variables.size()) return std::nullopt;
    slots.push_back({owner, &owner->variables[taken[owner]++]});
  }
  return slots;
}

/// Vectors of one length are all that a wrong order could swap unnoticed, and their names are the same in every Keras 2
/// and 3.
bool isAnotherVector(const Slot& slot, std::string_view stored) {
  constexpr std::array<std::string_view, 5> vectors{"bias", "gamma", "beta", "moving_mean", "moving_variance"};
  stored.remove_prefix(stored.rfind('/') + 1);
  stored = stored.substr(0, stored.find(':'));
  const std::string& expected = slot.held->variable->name();
  return stored != expected && std::ranges::count(vectors, stored) != 0 && std::ranges::count(vectors, expected) != 0;
}

std::vector<Slot> pairSlots(const std::vector<Leaf>& leaves, const std::vector<std::string>& names,
                            const std::vector<StoredArray>& arrays) {
  std::vector<Slot> usual = slotsOf(leaves, orderings[0]);
  if (usual.size() != names.size()) return usual;
  const auto fits = [&](const std::vector<Slot>& slots) {
    for (std::size_t index = 0; index < slots.size(); ++index) {
      const Shape stored = arrays[index].file.shape(arrays[index].path);
      if (isAnotherVector(slots[index], names[index]) || stored != slots[index].held->variable->type().shape) {
        return false;
      }
    }
    return true;
  };
  if (leaves.size() == 1) return usual;
  if (std::optional<std::vector<Slot>> named = slotsByName(leaves, names); named && fits(*named)) {
    return std::move(*named);
  }
  for (const IsTrainable ordering : orderings) {
    if (std::vector<Slot> slots = slotsOf(leaves, ordering); fits(slots)) return slots;
  }
  return usual;
}

void readGroup(const Hdf5Reader& file, const std::string& group, const LayerPtr& layer, const LayerOrder& order,
               const Conventions& conventions, Assignments& assignments) {
  const std::vector<std::string> names = weightNames(file, group);
  std::vector<StoredArray> arrays;
  arrays.reserve(names.size());
  for (const std::string& name : names) arrays.push_back({file, join(group, name)});

  const std::vector<Leaf> leaves = leavesOf(layer, order);
  const std::vector<Slot> slots = pairSlots(leaves, names, arrays);
  std::vector<const HeldVariable*> variables;
  for (const Slot& slot : slots) {
    if (slots.size() == names.size() && isAnotherVector(slot, names[variables.size()])) {
      fail<FormatError>("{}: the file has {} where its {} belongs", label(*slot.leaf->layer),
                        quote(names[variables.size()]), quote(slot.held->path));
    }
    variables.push_back(slot.held);
  }
  assignConverted(*layer, variables, arrays, conventions, assignments);
}

/// As `readList` reads it. An attribute holds a little over 4,000 strings.
void writeList(Hdf5Writer& file, const std::string& group, const std::string& attribute,
               const std::vector<std::string>& names) {
  constexpr std::ptrdiff_t most = 4000;
  if (std::ssize(names) <= most) return file.setTexts(group, attribute, names);
  for (std::ptrdiff_t first = 0; first < std::ssize(names); first += most) {
    file.setTexts(group, attribute + std::to_string(first / most),
                  {names.begin() + first, names.begin() + std::min(first + most, std::ssize(names))});
  }
}

}  // namespace

std::optional<std::string> legacyRootOf(const Hdf5Reader& file) {
  if (file.contains("model_weights")) return "model_weights";
  return file.texts(".", "layer_names") || !layerNames(file, ".").empty() ? std::optional<std::string>(".")
                                                                          : std::nullopt;
}

Conventions conventionsOf(const Hdf5Reader& file, const std::string& root) {
  const auto stated = [&](const std::string& attribute) {
    return file.text(".", attribute) ? file.text(".", attribute) : file.text(root, attribute);
  };
  const std::optional<std::string> backend = stated("backend");
  if (backend) return {.isTheano = backend == "theano"};
  std::vector<std::string> names;
  for (const std::string& layer : layerNames(file, root))
    std::ranges::move(weightNames(file, join(root, layer)), std::back_inserter(names));
  // Keras 1 did not record its back end, but TensorFlow put a number after the name of each variable.
  const bool isKeras1 = isFromKeras1(stated("keras_version"), names);
  return {isKeras1, isKeras1 && !names.empty() &&
                        std::ranges::none_of(names, [](const std::string& name) { return name.ends_with(":0"); })};
}

void readLegacyWeights(const Hdf5Reader& file, const std::string& root, const Model& model, const LayerOrder& order,
                       const Conventions& conventions) {
  std::vector<std::string> groups = layerNames(file, root);
  std::erase_if(groups, [&](const std::string& name) { return weightNames(file, join(root, name)).empty(); });
  Layers layers = order.of(model);
  std::erase_if(layers, [](const LayerPtr& layer) { return variablesOf(*layer).empty(); });
  if (groups.size() != layers.size()) {
    fail<FormatError>("the model has {} with weights, but the file has {}: {}", countOf(layers.size(), "layer"),
                      groups.size(),
                      groups.size() > layers.size() ? "it goes on with " + quote(groups[layers.size()])
                                                    : "it ends before " + label(*layers[groups.size()]));
  }
  if (!readList(file, join(root, "top_level_model_weights"), "weight_names").empty()) {
    throw FormatError("the file has weights of the model itself, outside its layers");
  }
  Assignments assignments;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    readGroup(file, join(root, groups[index]), layers[index], order, conventions, assignments);
  }
  assignments.commit();
}

void writeLegacyWeights(Hdf5Writer& file, const std::string& root, const Model& model) {
  const Layers layers = model.layers();
  const SavedNames saved(model);
  std::vector<std::string> groups;
  for (const LayerPtr& layer : layers) groups.push_back(saved.of(*layer));
  file.addGroup(root);
  writeList(file, root, "layer_names", groups);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const std::string group = join(root, groups[index]);
    file.addGroup(group);
    const std::vector<Leaf> leaves = leavesOf(layers[index], {});
    std::vector<std::string> names;
    std::unordered_set<std::string> taken;
    for (const Slot& slot : slotsOf(leaves, orderings[0])) {
      std::string name = saved.of(*slot.leaf->layer) + "/" + slot.held->path;
      while (!taken.insert(name).second) name.insert(0, "_");  // models inside may each have a layer of one name
      file.addArray(join(group, name), slot.held->variable->value());
      names.push_back(std::move(name));
    }
    writeList(file, group, "weight_names", names);
  }
}

}  // namespace lamina::detail
