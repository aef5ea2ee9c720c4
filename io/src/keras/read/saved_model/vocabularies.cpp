#include "keras/read/saved_model/vocabularies.hpp"

#include <lamina/core/ops/elementwise.hpp>
#include "import/tensorflow/object_traces.hpp"

namespace lamina::detail {
namespace {

using NodeOfModel = tf::SavedModel::Id;

std::optional<NodeOfModel> eitherChild(const tf::SavedModel& model, NodeOfModel node, std::string_view name,
                                       std::string_view oldName) {
  const std::optional<NodeOfModel> child = model.objects().child(node, name);
  return child ? child : model.objects().child(node, oldName);
}

std::map<std::int64_t, ConfigValue> tokensById(const Tensor& tokens, const Tensor& ids) {
  if (tokens.shape() != ids.shape()) throw FormatError("its table's keys and values do not pair up");
  const ConfigValue listed = tokens.dtype() == DType::String ? ConfigValue(tokens.toVector<std::string>())
                                                             : ops::cast(tokens, DType::Int64).toVector<std::int64_t>();
  std::map<std::int64_t, ConfigValue> byId;
  for (std::size_t place = 0; const std::int64_t id : ops::cast(ids, DType::Int64).toVector<std::int64_t>())
    byId[id] = listed.list()[place++];
  return byId;
}

}  // namespace

Config withVocabulary(Config object, const tf::SavedModel& model, NodeOfModel node) {
  const ConfigValue kind = object.at("class_name");
  if (kind != "TextVectorization" && kind != "StringLookup" && kind != "IntegerLookup") return object;
  auto config = object.get<Config>("config");
  const NodeOfModel lookup = eitherChild(model, node, "_lookup_layer", "_index_lookup_layer").value_or(node);
  const std::optional<NodeOfModel> table = eitherChild(model, lookup, "lookup_table", "_table");
  if (config.get<ConfigValue>("vocabulary", {}).isList() || !table) return object;

  const auto [keys, values] = tf::contentsOfTable(model, *table);
  const Config options = model.metadataOf(lookup).get<Config>("config", {});
  const auto mask = options.get("mask_token", options.get<ConfigValue>("mask_value", {}));
  const auto unknown = options.get("oov_token", options.get<ConfigValue>("oov_value", {}));
  std::map<std::int64_t, ConfigValue> byId =
      config.get("invert", false) ? tokensById(values, keys) : tokensById(keys, values);
  std::erase_if(byId, [&](const auto& entry) { return entry.second == mask || entry.second == unknown; });
  if (byId.empty()) return object;
  const std::int64_t unknownCount = options.get<int>("num_oov_indices", 1);
  const std::int64_t first =
      unknownCount + (!mask.isNull() && config.get<std::string>("output_mode", "int") == "int" ? 1 : 0);
  if (byId.begin()->first != first || byId.rbegin()->first - first + 1 != std::ssize(byId))
    throw FormatError("the ids in its table are not those that its options give");
  ConfigValue::List tokens;
  for (const auto& [id, token] : byId) tokens.push_back(token);

  if (const std::optional<NodeOfModel> idf = eitherChild(model, lookup, "idf_weights", "tf_idf_weights")) {
    const std::optional<StoredArray> stored = model.variables().valueOf(*idf);
    std::vector<float> weights = stored ? stored->read(DType::Float32).toVector() : std::vector<float>();
    if (std::ssize(weights) < first + std::ssize(tokens)) throw FormatError("it has fewer idf weights than tokens");
    tokens.insert(tokens.begin(), first, unknown);
    weights.resize(tokens.size());
    config.set("idf_weights", weights);
  }
  if (config.get<ConfigValue>("max_tokens", {}).isNull()) config.erase("pad_to_max_tokens");  // once true by default
  config.set("vocabulary", std::move(tokens));
  object.set("config", std::move(config));
  return object;
}

}  // namespace lamina::detail
