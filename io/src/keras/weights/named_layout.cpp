#include "import/tensorflow/traced_layer.hpp"
#include "keras/weights/legacy_order.hpp"
#include "keras/weights/old_forms.hpp"
#include "layers/nesting.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace lamina::detail {
namespace {

/// A layer with weights that is no model, with the arrays that bear its name.
struct Namesakes {
  LayerPtr layer;
  std::string parent;
  std::vector<StoredArray> arrays{};
  std::vector<std::string> rests{};  ///< What follows that name in each of theirs
};

/// What tells apart the weights of one name within a layer.
std::string_view roleIn(std::string_view path) {
  constexpr std::array<std::string_view, 6> roles{"forward", "backward", "query", "key", "value", "output"};
  const std::string_view first = path.substr(0, path.find('/'));
  const auto* const found = std::ranges::find_if(
      roles, [&](std::string_view role) { return first != path && first.find(role) != std::string_view::npos; });
  return found != roles.end() ? *found : "";
}

class NamedReader {
 public:
  NamedReader(const Model& model, Leniency& leniency) : assignments_(leniency) { addLayersOf(model); }

  Change read(const NamedArrays& arrays) && {
    if (layers_.size() == 1 && dynamic_cast<const tf::TracedLayer*>(layers_.begin()->second.layer.get()) != nullptr) {
      readGraph(*layers_.begin()->second.layer, arrays);
      return std::move(assignments_).take();
    }
    const bool isLenient = assignments_.leniency().byName || assignments_.leniency().skipsMismatch;
    for (const StoredArray& array : arrays) {
      if (!give(array) && !isLenient)
        fail<FormatError>("the file has weights that no layer of the model takes, such as {}", quote(array.path));
    }
    for (const auto& [name, own] : layers_) {
      if (!own.arrays.empty() || !assignments_.leniency().byName) readLayer(own);
    }
    return std::move(assignments_).take();
  }

 private:
  void addLayersOf(const Layer& outer) {
    for (const LayerPtr& layer : layersInside(outer)) {
      const auto isModel = [](const LayerPtr& each) { return dynamic_cast<const Model*>(each.get()) != nullptr; };
      if (variablesOf(*layer).empty() || !seen_.insert(&LayerAccess::state(*layer)).second) continue;
      if (isModel(layer) ||
          (layer->className() == "TimeDistributed" && std::ranges::all_of(layersInside(*layer), isModel))) {
        addLayersOf(*layer);
      } else {
        layers_.emplace(layer->name(), Namesakes{layer, outer.name()});
      }
    }
  }

  /// The names of models may stand before the layer's, and those of cells and of projections after it.
  bool give(const StoredArray& array) {
    constexpr std::size_t none = std::string_view::npos;
    const std::string_view path = std::string_view(array.path).substr(0, 1024);
    for (std::size_t start = 0; path.find('/', start) != none; start = path.find('/', start) + 1) {
      for (std::size_t end = path.rfind('/'); end != none && end > start; end = path.rfind('/', end - 1)) {
        const auto [first, last] = layers_.equal_range(path.substr(start, end - start));
        if (first == last) continue;
        const auto isInParent = [&](const auto& entry) {
          return path.substr(0, start).ends_with(entry.second.parent + '/');
        };
        if (std::next(first) != last && std::count_if(first, last, isInParent) != 1)
          fail<FormatError>("several layers are named {}, and the file does not say whose {} is", quote(first->first),
                            quote(path));
        Namesakes& own = (std::next(first) == last ? first : std::find_if(first, last, isInParent))->second;
        own.arrays.push_back(array);
        own.rests.emplace_back(path.substr(end + 1));
        return true;
      }
    }
    return false;
  }

  /// By the ends of the names if those account for all, and otherwise in Keras' order.
  void readLayer(const Namesakes& own) {
    const std::vector<Slot> slots = slotsOf(own.layer, Orderer::Other, {});
    std::vector<const HeldVariable*> variables;
    std::vector<StoredArray> named;
    std::vector<std::string> left = own.rests;
    for (const Slot& slot : slots) {
      variables.push_back(&slot.held);
      const auto found = std::ranges::find_if(left, [&](std::string_view rest) {
        return rest.substr(rest.rfind('/') + 1) == slot.held.variable->name() && roleIn(rest) == roleIn(slot.held.path);
      });
      if (found == left.end()) continue;
      named.push_back(own.arrays[found - left.begin()]);
      found->clear();
    }
    const bool areAllNamed = named.size() == slots.size() && named.size() == own.arrays.size();
    for (std::size_t index = 0; !areAllNamed && index < std::min(slots.size(), own.arrays.size()); ++index) {
      if (isAnotherVector(slots[index], own.rests[index]))
        fail<FormatError>("{}: the file has {} where its {} belongs", label(*own.layer), quote(own.arrays[index].path),
                          quote(slots[index].held.path));
    }
    assignConverted(*own.layer, variables, areAllNamed ? named : own.arrays, {}, assignments_);
  }

  /// Its weights have the names of its nodes. Other arrays are its constants, or an optimizer's.
  void readGraph(const Layer& layer, const NamedArrays& arrays) {
    std::map<std::string_view, const StoredArray*> byName;
    for (const StoredArray& array : arrays) byName.emplace(array.path, &array);
    for (const VariablePtr& variable : LayerAccess::state(layer).variables) {
      if (!byName.contains(variable->name()))
        fail<FormatError>("the file lacks the weight {}", quote(variable->name()));
      assignments_.add(layer, variable, *byName.at(variable->name()));
    }
  }

  Assignments assignments_;
  std::multimap<std::string, Namesakes, std::less<>> layers_;
  std::set<const LayerState*> seen_;
};

}  // namespace

Change readNamedWeights(const NamedArrays& arrays, const Model& model, Leniency& leniency) {
  return NamedReader(model, leniency).read(arrays);
}

}  // namespace lamina::detail
