#include "containers/preset.hpp"

#include "core/fail.hpp"
#include "io/json.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace lamina::detail {

bool isPreset(const Archive& archive) {
  constexpr std::array signs{"task.json", "preprocessor.json", "tokenizer.json", "image_converter.json",
                             "model.weights.json"};
  return std::ranges::any_of(signs, [&](const char* name) { return archive.contains(name); });
}

ConfigValue jsonIn(const Archive& archive, const std::string& name) {
  const Source file = archive.open(name, maxJsonBytes);
  return withContext(name, [&] { return parseJson(file.readAll(maxJsonBytes)); });
}

WeightShards shardsOf(const Config& index, const std::function<Source(const std::string& name)>& open) {
  std::set<std::string> names;
  for (const auto& [group, files] : index.at("weight_map").config()) {
    for (const ConfigValue& name : files.isList() ? files.list() : ConfigValue::List{files}) names.insert(name.text());
  }
  WeightShards shards;
  for (const std::string& name : names) {
    const Source shard = open(checkedRelativePath(name));
    withContext(printable(name), [&] {
      if (shard.kind() != Source::Kind::Hdf5) throw FormatError("this shard is not an HDF5 file");
      shards.emplace_back(shard);
    });
  }
  return shards;
}

WeightShards presetWeights(const Archive& archive, const std::string& stem) {
  constexpr std::int64_t mostExpansion = 100;  // of a zip, whose weights hardly shrink
  const auto open = [&](const std::string& name) { return archive.open(name, archive.size() * mostExpansion); };
  const std::string whole = stem + ".weights.h5";
  const std::string index = stem + ".weights.json";
  if (!archive.contains(whole) && archive.contains(index)) return shardsOf(jsonIn(archive, index).config(), open);
  const Source file = open(whole);
  return {withContext(whole, [&] { return Hdf5Reader(file); })};
}

}  // namespace lamina::detail
