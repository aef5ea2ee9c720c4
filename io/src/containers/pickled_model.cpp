// Keras pickles a model as the bytes of a file or, in 2.2 and 2.3, as dictionaries that mirror an `.h5` file.
#include <lamina/core/ops/layout.hpp>
#include "containers/formats.hpp"
#include "core/memory.hpp"
#include "files/hdf5_writer.hpp"
#include "files/pickle.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

bool isModelFile(const Pickled& record) {
  const std::string_view bytes = record.text;
  const auto has = [&](std::string_view name) { return bytes.find(name) != std::string_view::npos; };
  if (record.kind != Pickled::Kind::Bytes) return false;
  if (bytes.starts_with("PK\3\4")) return has("config.json") || has("saved_model.pb");
  if (bytes.starts_with("\x89HDF")) return has("model_config");
  return bytes.size() > 262 && bytes.substr(257).starts_with("ustar") && has("saved_model.pb");
}

bool mirrorsHdf5(const Pickled& record) {
  return record.find("model_config") != nullptr && record.find("model_weights") != nullptr;
}

/// NumPy's state is a version, the shape, the dtype, whether the order is Fortran's, and the bytes.
Tensor unpickleArray(std::string_view bytes) {
  static const Config types{{"f2", "float16"}, {"f4", "float32"}, {"f8", "float64"}, {"i4", "int32"}, {"i8", "int64"}};
  const Pickle pickle(bytes);
  if (pickle.result() == nullptr || pickle.result()->state == nullptr) throw FormatError("it is not an array");
  const Pickled& state = *pickle.result()->state;
  if (state[2].state == nullptr || (*state[2].state)[1].text == ">") throw FormatError("it is not little-endian");
  const bool isFortran = state[3].integer != 0;
  Shape shape;
  std::vector<int> reversed;
  for (const Pickled* size : state[1].items) {
    reversed.insert(reversed.begin(), shape.rank());
    shape = isFortran ? Shape{size->integer} + shape : shape + Shape{size->integer};
  }
  const std::string_view code = state[2][0].text;
  const Tensor stored = readElements(types.get(code, std::string(code)), shape, state[4].text);
  return isFortran ? ops::transpose(stored, reversed) : stored;
}

/// Lays the dictionaries out as the file that they stand for.
class Hdf5Mirror {
 public:
  explicit Hdf5Mirror(std::int64_t pickleSize) : allowance_(pickleSize * 2) {}

  Source write(const Pickled& model) && {
    const Pickled& weights = model.at("model_weights");
    file_.addGroup(root);
    for (const char* key : {"model_config", "training_config", "keras_version", "backend"}) {
      if (const Pickled* value = model.find(key)) file_.setText(".", key, std::string(value->text));
    }
    for (const std::string& layer : copyNames(weights, root, "layer_names")) {
      const std::string group = fmt::format("{}/{}", root, layer);
      file_.addGroup(group);
      const Pickled& arrays = entryOf(weights, layer);
      for (const std::string& name : copyNames(arrays, group, "weight_names")) {
        const std::string_view bytes = entryOf(arrays, name).text;
        spend(bytes.size());
        file_.addArray(fmt::format("{}/{}", group, name),
                       withContext(quote(name), [&] { return unpickleArray(bytes); }));
      }
    }
    const Patchwork pieces = std::move(file_).finish();
    const auto bytes = std::static_pointer_cast<char>(allocate(pieces.size(), "unpickling it"));
    pieces.read(0, std::span(bytes.get(), pieces.size()));
    return {std::string_view(bytes.get(), pieces.size()), bytes};
  }

 private:
  static constexpr const char* root = "model_weights";

  /// A pickle can refer to one record any number of times.
  void spend(std::size_t bytes) {
    allowance_ -= static_cast<std::int64_t>(bytes) + 1;
    if (allowance_ < 0) throw FormatError("the pickle repeats its weights");
  }

  const Pickled& entryOf(const Pickled& group, const std::string& name) {
    spend(name.size() + group.items.size() / 64);
    return group.at(name);
  }

  std::vector<std::string> copyNames(const Pickled& from, const std::string& group, const std::string& attribute) {
    std::vector<std::string> names;
    for (const Pickled* name : from.at(attribute).items) spend(names.emplace_back(name->text).size());
    file_.setTexts(group, attribute, names);
    return names;
  }

  Hdf5Writer file_;
  std::int64_t allowance_;
};

}  // namespace

Source modelInPickle(const Source& source) {
  const Source file = source.inMemory();
  const Pickle pickle(file.bytes());
  std::vector<const Pickled*> models;
  for (const Pickled& record : pickle.records()) {
    if (isModelFile(record) || mirrorsHdf5(record)) models.push_back(&record);
  }
  if (models.size() > 1)
    fail<FormatError>("the pickle holds {} models: save the one that you want by itself", models.size());
  if (models.empty() && pickle.result() == nullptr) throw FormatError("the pickle is incomplete");
  if (models.empty()) throw FormatError("this is a Python pickle, but lamina finds no Keras model in it");
  if (mirrorsHdf5(*models[0])) return Hdf5Mirror(file.size()).write(*models[0]);
  return Source::holding(std::string(models[0]->text));
}

}  // namespace lamina::detail
