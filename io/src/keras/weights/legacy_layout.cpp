#include "core/fail.hpp"
#include "keras/dialects/dialect.hpp"
#include "keras/dialects/saved_names.hpp"
#include "keras/weights/legacy_order.hpp"
#include "keras/weights/old_forms.hpp"

#include <algorithm>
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

Orderer ordererOf(const Hdf5Reader& file, const std::string& version) {
  if (file.text(".", laminaVersionKey)) return file.text(".", laminaFormatKey) ? Orderer::Lamina : Orderer::Other;
  if (version.starts_with("3.")) return Orderer::Keras3;
  return version.starts_with("2.") && !Dialect(version, {}, false).isStandalone() ? Orderer::TfKeras : Orderer::Other;
}

void readGroup(const Hdf5Reader& file, const std::string& group, const LayerPtr& layer, const SavedTraits& traits,
               const Conventions& conventions, Assignments& assignments) {
  std::vector<std::string> names = weightNames(file, group);
  std::vector<Slot> slots = conventions.sharesNames ? pairNamesakes(layer, names) : std::vector<Slot>();
  std::vector<StoredArray> arrays;
  arrays.reserve(names.size());
  for (const std::string& name : names) arrays.push_back(file.array(join(group, name)));

  if (slots.empty()) slots = pairSlots(layer, names, arrays, traits, conventions);
  std::vector<const HeldVariable*> variables;
  for (const Slot& slot : slots) {
    if (slots.size() == names.size() && isAnotherVector(slot, names[variables.size()])) {
      fail<FormatError>("{}: the file has {} where its {} belongs", label(*slot.leaf), quote(names[variables.size()]),
                        quote(slot.held.path));
    }
    variables.push_back(&slot.held);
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
  if (backend)
    return {.isTheano = backend == "theano", .orderer = ordererOf(file, stated("keras_version").value_or(""))};
  std::vector<std::string> names;
  for (const std::string& layer : layerNames(file, root))
    std::ranges::move(weightNames(file, join(root, layer)), std::back_inserter(names));
  // Keras 1 did not record its back end, but TensorFlow put a number after the name of each variable.
  const bool isKeras1 = isFromKeras1(stated("keras_version"), names);
  return {isKeras1, isKeras1 && !names.empty() &&
                        std::ranges::none_of(names, [](const std::string& name) { return name.ends_with(":0"); })};
}

Change readLegacyWeights(const Hdf5Reader& file, const std::string& root, const Model& model, const SavedTraits& traits,
                         const Conventions& conventions, Leniency& leniency) {
  std::vector<std::string> groups = layerNames(file, root);
  std::erase_if(groups, [&](const std::string& name) { return weightNames(file, join(root, name)).empty(); });
  Layers layers = model.layers();
  std::erase_if(layers, [](const LayerPtr& layer) { return variablesOf(*layer).empty(); });
  if (leniency.byName) {
    const std::unordered_set<std::string> stored(groups.begin(), groups.end());
    const SavedNames saved(model);
    groups.clear();
    std::erase_if(layers, [&](const LayerPtr& layer) {
      return !stored.contains(layer->name()) && !stored.contains(saved.of(*layer));
    });
    for (const LayerPtr& layer : layers)
      groups.push_back(stored.contains(layer->name()) ? layer->name() : saved.of(*layer));
    if (layers.empty()) throw FormatError("it has weights for no layer with the name of one of the model's");
  }
  if (groups.size() != layers.size()) {
    fail<FormatError>("the model has {} with weights, but the file has {}: {}", countOf(layers.size(), "layer"),
                      groups.size(),
                      groups.size() > layers.size() ? "it goes on with " + quote(groups[layers.size()])
                                                    : "it ends before " + label(*layers[groups.size()]));
  }
  if (!readList(file, join(root, "top_level_model_weights"), "weight_names").empty()) {
    throw FormatError("the file has weights of the model itself, outside its layers");
  }
  Assignments assignments(leniency);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    readGroup(file, join(root, groups[index]), layers[index], traits, conventions, assignments);
  }
  return std::move(assignments).take();
}

std::vector<std::pair<std::string, StoredArray>> listLegacyWeights(const Hdf5Reader& file, const std::string& root) {
  std::vector<std::pair<std::string, StoredArray>> all;
  for (const std::string& layer : layerNames(file, root)) {
    const std::string group = join(root, layer);
    for (const std::string& name : weightNames(file, group)) all.emplace_back(layer, file.array(join(group, name)));
  }
  return all;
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
    std::vector<std::string> names;
    std::unordered_set<std::string> taken;
    for (const Slot& slot : slotsOf(layers[index], Orderer::Lamina, {})) {
      std::string name = saved.of(*slot.leaf) + "/" + slot.held.path;
      while (!taken.insert(name).second) name.insert(0, "_");  // models inside may each have a layer of one name
      file.addArray(join(group, name), savedValueOf(*slot.held.owner, slot.held.variable));
      names.push_back(std::move(name));
    }
    writeList(file, group, "weight_names", names);
  }
}

}  // namespace lamina::detail
