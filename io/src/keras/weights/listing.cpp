#include "keras/weights/listing.hpp"

#include "keras/weights/weights.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

class WeightListing {
 public:
  void operator()(const Hdf5Reader& file) {
    if (const std::optional<std::string> root = legacyRootOf(file)) {
      for (const auto& [layer, array] : listLegacyWeights(file, *root))
        add(layer, array.path.substr(array.path.rfind('/') + 1), array);
      return;
    }
    constexpr std::string_view marker = "/vars/";
    for (std::string path : file.paths()) {
      const StoredArray array = file.array(path);
      std::ranges::replace(path, '\\', '/');
      const std::size_t end = path.rfind(marker);
      if (end == std::string::npos || path.starts_with("optimizer") || path.find("metrics") != std::string::npos)
        continue;
      add(path.substr(0, end).substr(path.starts_with("layers/") && end > 7 ? 7 : 0), path.substr(end + marker.size()),
          array);
    }
  }

  void operator()(const WeightShards& shards) { std::ranges::for_each(shards, std::ref(*this)); }

  void operator()(const NamedArrays& arrays) {
    for (const StoredArray& array : arrays) addByPath(array.path, array);
  }

  void operator()(const tf::Checkpoint& checkpoint) {
    const std::vector<tf::ObjectGraph::Descendant> objects = checkpoint.objects().descendants(0);
    for (const tf::ObjectGraph::Descendant& object : objects) {
      const std::optional<StoredArray> array = checkpoint.valueOf(object.id);
      if (!array) continue;
      std::string path(object.name);
      for (std::size_t outer = object.parent; outer != 0 && path.size() < 1024; outer = objects[outer].parent)
        path.insert(0, std::string(objects[outer].name) + '/');
      addByPath(path, *array);
    }
  }

  void operator()(const Archive& /*archive*/) {}  // which always has its config

  ModelSummary finish() && {
    summary_.name = "?";
    summary_.className = "weights alone";
    summary_.totalParams = total_.value();
    summary_.problems = {"it holds weights but no architecture"};
    summary_.hints = {
        "Give the model's JSON or YAML config, and this file with --weights. If there is only the Python code that "
        "builds it, "
        "save `model.to_json()` once, or build the same layers in C++ and call `loadWeights`."};
    return std::move(summary_);
  }

 private:
  void addByPath(const std::string& path, const StoredArray& array) {
    const std::size_t slash = path.rfind('/');
    add(path.substr(0, slash), path.substr(slash + 1), array);
  }

  void add(const std::string& layer, const std::string& weight, const StoredArray& array) {
    const auto [place, isNew] = rows_.emplace(layer, summary_.layers.size());
    if (isNew) summary_.layers.push_back({.name = layer, .className = "?", .family = "custom", .params = 0});
    LayerSummary& row = summary_.layers[place->second];
    const Shape shape = array.shape();
    row.params = (shape.product() + row.params.value_or(0)).value();
    row.formula += fmt::format("{}{} {}", isNew ? "" : ", ", weight.substr(0, weight.find(':')), shape);
    total_ = total_ + shape.product();
  }

  ModelSummary summary_;
  std::map<std::string, std::size_t> rows_;
  Dim total_ = 0;
};

}  // namespace

ModelSummary summarizeWeights(const SavedWeights& weights) {
  WeightListing listing;
  std::visit(listing, weights);
  return std::move(listing).finish();
}

}  // namespace lamina::detail
