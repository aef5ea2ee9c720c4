#include "keras/weights/legacy_order.hpp"

#include "layers/naming.hpp"
#include "layers/nesting.hpp"

#include <lamina/layers/attention.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>

namespace lamina::detail {
namespace {

bool isModel(const Layer& layer) { return dynamic_cast<const Model*>(&layer) != nullptr; }

using Variables = std::vector<const Variable*>;

/// tf.keras lists the weights of a frozen model's thawed layers first, though it does not train them.
class TfKerasOrder {
 public:
  TfKerasOrder(const Layer& layer, const SavedTraits& traits) : traits_(&traits) {
    addTrainable(layer);
    addOthers(layer);
  }

  Variables variables;

 private:
  void addOwn(const Layer& layer, bool trainable) {
    for (const VariablePtr& variable : LayerAccess::state(layer).variables) {
      if (variable->options().trainable == trainable) variables.push_back(variable.get());
    }
  }

  void addTrainable(const Layer& layer) {
    if (!traits_->isTrainable(layer)) return;
    addOwn(layer, true);
    for (const LayerPtr& inner : layersInside(layer)) addTrainable(*inner);
  }

  void addOthers(const Layer& layer) {
    const bool isFrozen = !traits_->isTrainable(layer);
    const Layers inside = layersInside(layer);
    if (isFrozen) addOwn(layer, true);
    addOwn(layer, false);
    for (const LayerPtr& inner : isFrozen&& isModel(layer) ? inside : Layers()) addTrainable(*inner);
    for (const LayerPtr& inner : inside) isFrozen && !isModel(layer) ? addAll(*inner) : addOthers(*inner);
  }

  void addAll(const Layer& layer) {
    if (!isModel(layer)) return addTrainable(layer), addOthers(layer);
    for (const LayerPtr& inner : layersInside(layer)) addAll(*inner);
  }

  const SavedTraits* traits_;
};

/// Keras 3 goes by each variable's flag, unless the whole group is frozen. As it loads a file, it forgets the flags of
/// a Sequential model and of attention's projections, so lamina writes in the order that it then expects.
class Keras3Order {
 public:
  Keras3Order(const Layer& layer, bool asLoaded) : asLoaded_(asLoaded) {
    const bool isFrozen = !layer.isTrainable() && !(asLoaded && layer.className() == "Sequential");
    add(layer, false);
    if (!isFrozen)
      std::ranges::stable_partition(variables, [this](const Variable* own) { return trainable_.contains(own); });
  }

  Variables variables;

 private:
  void add(const Layer& layer, bool isThawed) {
    const LayerState& state = LayerAccess::state(layer);
    for (const VariablePtr& variable : state.variables) {
      variables.push_back(variable.get());
      const bool isAdapted = state.common.lora && state.common.lora->base == variable;
      if ((layer.isTrainable() || isThawed) && variable->options().trainable && !isAdapted)
        trainable_.insert(variable.get());
    }
    const bool forgets = asLoaded_ && dynamic_cast<const HeadedAttention*>(&layer) != nullptr;
    for (const LayerPtr& inner : layersInside(layer)) add(*inner, forgets);
  }

  bool asLoaded_;
  std::unordered_set<const Variable*> trainable_;
};

/// A group's slots layer by layer, each layer's trainable ones first.
struct Leaves {
  explicit Leaves(const LayerPtr& layer) { add(layer, false); }

  void add(const LayerPtr& layer, bool frozen) {
    if (!seen.insert(&LayerAccess::state(*layer)).second) return;
    if (isModel(*layer) ||
        (layer->className() == "TimeDistributed" &&
         std::ranges::all_of(layersInside(*layer), [](const LayerPtr& inner) { return isModel(*inner); }))) {
      frozen = frozen || (!layer->isTrainable() && layer->className() == "Functional");
      for (const LayerPtr& inner : layersInside(*layer)) add(inner, frozen);
      return;
    }
    std::vector<HeldVariable> variables = variablesOf(*layer);
    std::ranges::stable_partition(variables, &HeldVariable::trainable);
    for (const HeldVariable& held : variables) {
      if (!seen.insert(held.variable.get()).second) continue;
      slots.push_back({layer, held});
      if (frozen) inFrozenModel.insert(held.variable.get());
    }
  }

  template <class Test>
  std::vector<Slot> withFirst(const Test& comesFirst) const {
    std::vector<Slot> ordered = slots;
    std::ranges::stable_partition(ordered, comesFirst, &Slot::held);
    return ordered;
  }

  std::vector<Slot> orderedAs(const Variables& variables) const {
    std::unordered_map<const Variable*, std::size_t> places;
    for (const Variable* variable : variables) places.emplace(variable, places.size());
    std::vector<Slot> ordered = slots;
    std::ranges::stable_sort(ordered, {}, [&](const Slot& slot) { return places.at(slot.held.variable.get()); });
    return ordered;
  }

  std::vector<Slot> slots;
  std::unordered_set<const void*> seen;
  std::unordered_set<const Variable*> inFrozenModel;
};

bool hasAutomaticName(const Slot& slot) {
  const std::string name = slot.leaf->name();
  const std::string stem = snakeCase(slot.leaf->className());
  return name.starts_with(stem) && name.find_first_not_of("_0123456789", stem.size()) == std::string::npos;
}

using SlotsByLeaf = std::map<std::string, std::vector<Slot>, std::less<>>;

/// Takes a slot of the layer whose name comes first among the leading parts of a name such as "model/dense/kernel:0".
std::optional<Slot> takeSlotFor(std::string_view weight, SlotsByLeaf& byLeaf) {
  constexpr std::size_t none = std::string_view::npos;
  for (; weight.find('/') != none; weight.remove_prefix(weight.find('/') + 1)) {
    for (std::size_t end = weight.rfind('/'); end != none && end > 0; end = weight.rfind('/', end - 1)) {
      const auto found = byLeaf.find(weight.substr(0, end));
      if (found == byLeaf.end()) continue;
      std::vector<Slot>& left = found->second;
      if (left.empty()) return std::nullopt;
      auto slot = std::ranges::find(left, weight.substr(end + 1),
                                    [](const Slot& own) -> std::string_view { return own.held.path; });
      if (slot == left.end()) slot = left.begin();
      Slot taken = std::move(*slot);
      left.erase(slot);
      return taken;
    }
  }
  return std::nullopt;
}

/// Empty unless the names account for every weight.
std::vector<Slot> slotsByName(const std::vector<Slot>& usual, const std::vector<std::string>& names) {
  SlotsByLeaf byLeaf;
  for (const Slot& slot : usual) {
    std::vector<Slot>& own = byLeaf[slot.leaf->name()];
    if (!own.empty() && *own[0].leaf != *slot.leaf) return {};
    own.push_back(slot);
  }
  std::vector<Slot> slots;
  for (const std::string& name : names) {
    std::optional<Slot> slot = takeSlotFor(name, byLeaf);
    if (!slot) return {};
    slots.push_back(std::move(*slot));
  }
  return slots;
}

}  // namespace

bool isAnotherVector(const Slot& slot, std::string_view stored) {
  constexpr std::array<std::string_view, 5> vectors{"bias", "gamma", "beta", "moving_mean", "moving_variance"};
  stored.remove_prefix(stored.rfind('/') + 1);
  stored = stored.substr(0, stored.find(':'));
  const std::string& expected = slot.held.variable->name();
  return stored != expected && std::ranges::count(vectors, stored) != 0 && std::ranges::count(vectors, expected) != 0;
}

std::vector<Slot> slotsOf(const LayerPtr& layer, Orderer orderer, const SavedTraits& traits) {
  const Leaves leaves(layer);
  if (orderer == Orderer::TfKeras) return leaves.orderedAs(TfKerasOrder(*layer, traits).variables);
  if (orderer != Orderer::Other) return leaves.orderedAs(Keras3Order(*layer, orderer == Orderer::Lamina).variables);
  return leaves.withFirst(
      [&](const HeldVariable& held) { return held.trainable && !leaves.inFrozenModel.contains(held.variable.get()); });
}

std::vector<Slot> pairNamesakes(const LayerPtr& layer, std::vector<std::string>& names) {
  std::vector<Slot> all = Leaves(layer).slots;
  if (all.size() <= names.size()) return {};

  const auto keyOf = [](const Slot& slot) { return std::pair(slot.leaf->name(), slot.held.path); };
  std::map<std::pair<std::string, std::string>, std::string> stored;
  std::vector<Slot> distinct = all;
  std::erase_if(distinct, [&](const Slot& slot) { return !stored.try_emplace(keyOf(slot)).second; });
  const std::vector<Slot> named = slotsByName(distinct, names);
  if (named.size() != distinct.size()) return {};

  for (std::size_t place = 0; place < named.size(); ++place) stored[keyOf(named[place])] = names[place];
  names.clear();
  for (const Slot& slot : all) names.push_back(stored[keyOf(slot)]);
  return all;
}

std::vector<Slot> pairSlots(const LayerPtr& layer, const std::vector<std::string>& names,
                            const std::vector<StoredArray>& arrays, const SavedTraits& traits,
                            const Conventions& conventions) {
  std::vector<Slot> usual = slotsOf(layer, conventions.orderer, traits);
  if (usual.size() != names.size() || layersInside(*layer).empty()) return usual;
  const auto fits = [&](const std::vector<Slot>& slots) {
    for (std::size_t index = 0; index < slots.size(); ++index) {
      const Shape stored = arrays[index].shape();
      if (isAnotherVector(slots[index], names[index]) || stored != slots[index].held.variable->type().shape)
        return false;
    }
    return !slots.empty();
  };
  // Another script may have numbered its layers in another order, so such names in another file are the second resort.
  const bool trustsNames = conventions.sharesNames || std::ranges::none_of(usual, hasAutomaticName);
  if (!trustsNames && fits(usual)) return usual;
  const Leaves leaves(layer);
  for (const std::vector<Slot>& slots :
       {slotsByName(usual, names), usual, slotsOf(layer, Orderer::Other, traits),
        leaves.withFirst([](const HeldVariable& held) { return held.trainable; }),
        leaves.withFirst([](const HeldVariable& held) { return held.variable->options().trainable; }), leaves.slots}) {
    if (fits(slots)) return slots;
  }
  return usual;
}

}  // namespace lamina::detail
