// The files that Keras itself writes.
#include "containers/formats.hpp"
#include "io/json.hpp"

#include <set>

namespace lamina::detail {
namespace {

class KerasArchive final : public Container {
 public:
  explicit KerasArchive(Archive archive) : archive_(std::move(archive)) {}

  SavedArchitecture architecture() const override {
    std::optional<std::string> version;
    if (archive_.contains("metadata.json")) {
      version = withContext("metadata.json", [&] {
        return json("metadata.json").config().get<std::optional<std::string>>("keras_version", {});
      });
    }
    return SavedConfig{json("config.json"), version};
  }

  SavedWeights weights() const override { return archive_; }

 private:
  ConfigValue json(const std::string& name) const {
    return parseJson(archive_.open(name, maxJsonBytes).readAll(maxJsonBytes));
  }

  Archive archive_;
};

class Hdf5Container final : public Container {
 public:
  explicit Hdf5Container(const Source& source) : file_(source) {}

  bool holdsArchitecture() const override { return file_.text(".", "model_config").has_value(); }

  SavedArchitecture architecture() const override {
    const std::optional<std::string> config = file_.text(".", "model_config");
    if (!config) return Container::architecture();
    return SavedConfig{parseJson(*config), file_.text(".", "keras_version"), file_.text(".", "training_config")};
  }

  SavedWeights weights() const override { return file_; }

 private:
  Hdf5Reader file_;
};

class ConfigFile final : public Container {
 public:
  ConfigFile(ConfigValue content, Source source) : content_(std::move(content)), source_(std::move(source)) {}

  bool holdsArchitecture() const override { return !holdsWeights(); }
  bool holdsWeights() const override { return content_.isConfig() && content_.config().contains("weight_map"); }

  SavedArchitecture architecture() const override {
    return holdsArchitecture() ? SavedConfig{content_} : Container::architecture();
  }

  SavedWeights weights() const override {
    if (!holdsWeights()) return Container::weights();
    std::set<std::string> names;
    for (const auto& [group, files] : content_.config().at("weight_map").config()) {
      for (const ConfigValue& name : files.isList() ? files.list() : ConfigValue::List{files})
        names.insert(name.text());
    }
    WeightShards shards;
    for (const std::string& name : names) {
      const Source shard(source_.folder().path() / checkedRelativePath(name));
      withContext(printable(name), [&] {
        if (shard.kind() != Source::Kind::Hdf5) throw FormatError("this shard is not an HDF5 file");
        shards.emplace_back(shard);
      });
    }
    return shards;
  }

 private:
  ConfigValue content_;
  Source source_;
};

}  // namespace

ContainerPtr openKerasArchive(const Archive& archive) { return std::make_shared<KerasArchive>(archive); }

ContainerPtr openHdf5(const Source& source) { return std::make_shared<Hdf5Container>(source); }

ContainerPtr openConfig(const ConfigValue& content, const Source& source) {
  return std::make_shared<ConfigFile>(content, source);
}

}  // namespace lamina::detail
