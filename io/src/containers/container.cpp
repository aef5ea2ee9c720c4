#include "containers/container.hpp"

#include "containers/formats.hpp"
#include "core/system.hpp"
#include "files/packing.hpp"
#include "files/yaml.hpp"
#include "io/json.hpp"

#include <limits>

namespace lamina::detail {
namespace {

constexpr std::string_view indexEnding = ".index";

std::string withoutIndexEnding(const std::string& name) {
  if (!name.ends_with(indexEnding)) throw FormatError("this is a checkpoint's index, whose name must end with .index");
  return name.substr(0, name.size() - indexEnding.size());
}

/// The file `checkpoint` begins with the path of the latest one, on the machine that wrote it.
std::string latestCheckpointIn(const Archive& folder) {
  constexpr std::int64_t longest = 1 << 20;
  const std::string text = folder.open("checkpoint", longest).readAll(longest);
  const std::string path = text.substr(0, text.find('"', text.find('"') + 1));
  return checkedRelativePath(path.substr(path.find_last_of("\"/\\") + 1));
}

ContainerPtr openFolder(const Archive& folder) {
  if (folder.contains("saved_model.pb"))
    return openSavedModel(folder.open("saved_model.pb", std::numeric_limits<std::int32_t>::max()), folder);
  if (folder.contains("config.json")) return openKerasArchive(folder);
  if (folder.contains("model.json")) {
    const ConfigValue json = withContext(
        "model.json", [&] { return parseJson(folder.open("model.json", maxJsonBytes).readAll(maxJsonBytes)); });
    if (isFromTensorFlowJs(json)) return openTensorFlowJs(json, [=] { return folder; });
  }
  return folder.contains("checkpoint") ? openCheckpoint(folder, latestCheckpointIn(folder)) : openKerasArchive(folder);
}

ContainerPtr openUnwrapped(const Source& source) {
  using enum Source::Kind;
  switch (source.kind()) {
    case Folder:
    case Zip:
    case Tar: return openFolder(Archive(source));
    case Hdf5: return openHdf5(source);
    case Yaml: return openConfig(parseYaml(source.readAll(maxJsonBytes)), source);
    case Json: {
      const ConfigValue json = parseJson(source.readAll(maxJsonBytes));
      return isFromTensorFlowJs(json) ? openTensorFlowJs(json, [=] { return Archive(source.folder()); })
                                      : openConfig(json, source);
    }
    case SavedModel:
      return openSavedModel(source, source.isInMemory() ? std::nullopt : std::optional(Archive(source.folder())));
    case CheckpointIndex: {
      const Archive folder(source.folder());
      return openCheckpoint(folder, withoutIndexEnding(utf8Of(source.path().filename())));
    }
    case Graph: return openFrozenGraph(source);
    case Compressed:
    case Pickle: break;
  }
  throw FormatError("it is compressed or pickled more than once");
}

}  // namespace

ContainerPtr Container::open(const Source& source) {
  const Source plain = source.kind() == Source::Kind::Compressed ? decompress(source) : source;
  return openUnwrapped(plain.kind() == Source::Kind::Pickle ? modelInPickle(plain) : plain);
}

SavedArchitecture Container::architecture() const {
  throw FormatError("it holds weights but no architecture: give the model's JSON config, and this file as its weights");
}

SavedWeights Container::weights() const {
  throw FormatError("it holds an architecture but no weights: give the weights file along with it");
}

Source locateModel(const std::filesystem::path& path) {
  const auto isThere = [](const std::filesystem::path& other) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(other, ignored);
  };
  const std::string name = utf8Of(path.filename());
  const auto beside = [&](const std::string& other) { return path.parent_path() / other; };
  const bool isInVariables = name.starts_with("variables") && path.parent_path().filename() == "variables";
  const std::filesystem::path graph = beside(isInVariables ? "../saved_model.pb" : "saved_model.pb").lexically_normal();
  const bool isPart = isInVariables || name == "variables" || name == "keras_metadata.pb" || name == "fingerprint.pb";
  if (isPart && isThere(graph)) return Source(graph);
  const std::filesystem::path index = beside(name.substr(0, name.rfind(".data-")).append(indexEnding));
  if (isThere(index) && (!isThere(path) || name.find(".data-") != std::string::npos)) return Source(index);
  if (name == "checkpoint" && isThere(path) && Source(path).head(21) == "model_checkpoint_path")
    return Source(path).folder();
  const std::size_t stem = name.rfind(".weights.bin");  // as a browser names its one shard
  const std::filesystem::path manifest =
      beside(stem != std::string::npos ? name.substr(0, stem) + ".json" : "model.json");
  const bool isShard =
      stem != std::string::npos || (name.starts_with("group") && name.find("-shard") != std::string::npos);
  return Source(isShard && isThere(manifest) ? manifest : path);
}

}  // namespace lamina::detail
