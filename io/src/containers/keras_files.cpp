// The files that Keras itself writes.
#include "containers/formats.hpp"
#include "containers/preset.hpp"
#include "io/json.hpp"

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
    return SavedConfig{json("config.json"), version, {}, archive_};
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
    return shardsOf(content_.config(), [&](const std::string& name) { return Source(source_.folder().path() / name); });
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
