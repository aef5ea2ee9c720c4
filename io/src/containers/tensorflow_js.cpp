// A `model.json`, with a Keras config or a graph, and a manifest of the weights in the shards beside it.
#include <lamina/core/ops/elementwise.hpp>
#include "containers/formats.hpp"
#include "containers/tensorflow/graph_json.hpp"
#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// Shards that are one run of bytes, cut wherever they reached their size.
class ShardGroup {
 public:
  ShardGroup(std::function<Archive()> folder, std::vector<std::string> names)
      : folder_(std::move(folder)), names_(std::move(names)) {}

  /// Notes the next so many bytes, and gives where they start.
  std::int64_t claim(std::int64_t size) { return std::exchange(size_, size_ + size).value(); }

  std::string_view bytes() {
    if (!bytes_) bytes_ = join(folder_());
    return *bytes_;
  }

 private:
  std::string join(const Archive& folder) const {
    checkMemoryBudget(size_.value(), "its shards");
    std::string all;
    for (const std::string& listed : names_) {
      std::string name = checkedRelativePath(listed);
      if (!folder.contains(name) && folder.contains(name + ".bin")) name += ".bin";
      if (!folder.contains(name)) fail<FormatError>("its shard {} is missing", quote(name));
      const Source shard = folder.open(name, size_.value());
      if (shard.head(23) == "version https://git-lfs") withContext(printable(name), [&] { return shard.kind(); });
      if (shard.size() > size_.value() - std::ssize(all))
        fail<FormatError>("its shard {} is longer than its manifest says", quote(name));
      all += shard.readAll(shard.size());
    }
    if (std::ssize(all) != size_)
      fail<FormatError>("its shards have {} bytes, but its manifest needs {}", all.size(), size_);
    return all;
  }

  std::function<Archive()> folder_;
  std::vector<std::string> names_;
  Dim size_ = 0;
  std::optional<std::string> bytes_;
};

StoredArray nextArrayOf(const std::shared_ptr<ShardGroup>& group, const Config& entry) {
  const auto quantization = entry.get<Config>("quantization", {});
  const auto type = quantization.get("dtype", entry.get<std::string>("dtype", "float32"));
  const auto shape = entry.get<Shape>("shape");
  const std::int64_t size = storedSize(type, shape);
  const std::int64_t offset = group->claim(size);
  return {entry.get<std::string>("name"), [=] { return shape; },
          [=](DType dtype) {
            const Tensor stored = readElements(type, shape, group->bytes().substr(offset, size));
            if (quantization.empty() || type == "float16") return ops::cast(stored, dtype);
            const Tensor value = stored * quantization.get<float>("scale") + quantization.get<float>("min");
            return ops::cast(dtype == DType::Float32 ? value : ops::round(value), dtype);
          }};
}

tf::ServedGraph::Endpoints endpointsIn(const Config& signature, std::string_view side) {
  tf::ServedGraph::Endpoints endpoints;
  for (const auto& [key, tensor] : signature.get<Config>(side, {}))
    endpoints.emplace(key.substr(0, key.ends_with(":0") ? key.size() - 2 : key.size()),
                      tensor.config().get("name", key));
  return endpoints;
}

/// A browser writes null for an option that has its default. Only for `merge_mode` does that mean something else.
ConfigValue withoutNullOptions(const ConfigValue& value) {
  if (value.isList()) {
    ConfigValue::List items;
    std::ranges::transform(value.list(), std::back_inserter(items), withoutNullOptions);
    return items;
  }
  if (!value.isConfig()) return value;
  std::vector<Config::Entry> entries;
  for (const auto& [key, item] : value.config()) {
    if (!item.isNull() || key == "merge_mode") entries.push_back({key, withoutNullOptions(item)});
  }
  return Config(std::move(entries));
}

class TensorFlowJs final : public Container {
 public:
  TensorFlowJs(ConfigValue json, std::function<Archive()> folder)
      : json_(std::move(json)), folder_(std::move(folder)) {}

  bool holdsWeights() const override { return json_.config().contains("weightsManifest"); }

  SavedArchitecture architecture() const override {
    const Config& json = json_.config();
    const auto topology = json.get<Config>("modelTopology");
    if (topology.contains("node")) {
      const auto signature =
          json.get("signature", json.get<Config>("userDefinedMetadata", {}).get<Config>("signature", {}));
      return tf::ServedGraph{tf::readGraphJson(topology, arrays()), endpointsIn(signature, "inputs"),
                             endpointsIn(signature, "outputs"), "TensorFlow.js"};
    }
    auto model = topology.get("model_config", topology);
    const auto version = topology.get<std::string>("keras_version", "tfjs");
    model.erase("backend");
    return version.starts_with("tfjs") ? SavedConfig{withoutNullOptions(model), "2.2.4-tf"}
                                       : SavedConfig{model, version};
  }

  SavedWeights weights() const override { return holdsWeights() ? arrays() : Container::weights(); }

 private:
  NamedArrays arrays() const {
    NamedArrays all;
    for (const Config& listed : json_.config().get<std::vector<Config>>("weightsManifest", {})) {
      const auto group = std::make_shared<ShardGroup>(folder_, listed.get<std::vector<std::string>>("paths"));
      for (const Config& entry : listed.get<std::vector<Config>>("weights")) all.push_back(nextArrayOf(group, entry));
    }
    return all;
  }

  ConfigValue json_;
  std::function<Archive()> folder_;
};

}  // namespace

bool isFromTensorFlowJs(const ConfigValue& json) { return json.isConfig() && json.config().contains("modelTopology"); }

ContainerPtr openTensorFlowJs(const ConfigValue& json, std::function<Archive()> folder) {
  return std::make_shared<TensorFlowJs>(json, std::move(folder));
}

}  // namespace lamina::detail
