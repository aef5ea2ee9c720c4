#include "keras/dialects/canonical.hpp"

#include "core/fail.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "keras/dialects/quantized_policy.hpp"
#include "layers/registry.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail {
namespace {

/// A policy's name, or a plain dtype.
std::string dtypeName(const ConfigValue* dtype) {
  if (dtype == nullptr || dtype->isNull()) return "float32";
  if (dtype->isText()) return dtype->text();
  const Config policy = dtype->config().get<Config>("config");
  if (policy.contains("policy_map"))
    throw FormatError("lamina does not support a dtype policy for each inner layer, as quantizing a backbone gives it");
  if (policy.contains("mode")) {
    return policy.get<std::string>("mode") + "_from_" + policy.get<std::string>("source_name", "float32");
  }
  return policy.get<std::string>("name");
}

void eraseIfEquals(Config& options, std::string_view key, const ConfigValue& harmless) {
  if (const ConfigValue* value = options.find(key); value != nullptr && *value == harmless) options.erase(key);
}

void eraseAll(Config& options, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) options.erase(key);
}

/// An initializer, a regularizer or a constraint, as a class and its options and nothing else.
ConfigValue plainObject(const ConfigValue& value) {
  if (!value.isConfig() || !value.config().contains("class_name")) return value;
  const ConfigValue* stored = value.config().find("config");
  Config options = stored != nullptr && stored->isConfig() ? stored->config() : Config();
  options.erase("dtype");
  return Config{{"class_name", value.config().at("class_name")}, {"config", options}};
}

/// Theano's windows lie elsewhere than TensorFlow's, unless they are centred and move by single steps.
void markTheanoPadding(CanonicalLayer& layer) {
  Config& options = layer.options;
  if (options.get<ConfigValue>("padding", {}) != "same") return;
  const auto all = [&](std::string_view key, const auto& holds) {
    const auto value = options.get<ConfigValue>(key, 1);
    return std::ranges::all_of(value.isList() ? value.as<std::vector<int>>() : std::vector{value.as<int>()}, holds);
  };
  const bool isCentred = all("kernel_size", [](int size) { return size % 2 == 1; }) &&
                         all("pool_size", [](int size) { return size == 1 || size == 3; });
  if (!isCentred || !all("strides", [](int stride) { return stride == 1; })) options.set("padding", "theano_same");
}

/// These layers are the ordinary ones with fixed activations.
void replaceCuDnn(CanonicalLayer& layer) {
  if (!layer.className.starts_with("CuDNN")) return;
  layer.className.erase(0, std::string_view("CuDNN").size());
  if (layer.className == "GRU") layer.options.set("reset_after", true);
}

void upgradeKeras2(CanonicalLayer& layer, const Dialect& dialect) {
  const std::string& kind = layer.className;
  Config& options = layer.options;
  for (const std::string_view key : {"activation", "recurrent_activation"}) {
    if (const ConfigValue* name = options.find(key); name != nullptr && *name == "hard_sigmoid") {
      options.set(key, "hard_sigmoid_keras2");
    }
  }
  replaceCuDnn(layer);
  if (dialect.isTheano()) markTheanoPadding(layer);
  if (kind == "RandomContrast" && options.at("factor").isNumber())
    options.set("factor", ConfigValue::List(2, options.at("factor")));
  // These classes inherited options from the plain convolution, and never used them.
  const bool hasDepthwiseKernel = kind.starts_with("DepthwiseConv") || kind.starts_with("SeparableConv");
  if (hasDepthwiseKernel) eraseAll(options, {"kernel_initializer", "kernel_regularizer", "kernel_constraint"});
  if (kind.starts_with("LocallyConnected")) eraseIfEquals(options, "implementation", 1);
  if (kind == "BatchNormalization") options.erase("fused");
  if (kind == "MultiHeadAttention") eraseAll(options, {"query_shape", "key_shape", "value_shape"});
  if ((kind == "GRU" || kind == "GRUCell") && !options.contains("reset_after")) options.set("reset_after", false);
  if (kind == "Bidirectional" && dialect.isStandalone() && dialect.usesMasks()) {
    options.set("zero_masked_steps", false);
  }
  if (kind == "UpSampling2D" && dialect.isStandalone() && options.get<std::string>("interpolation", "") == "bilinear") {
    options.set("half_pixel_centers", false);
  }
}

/// Whether the release treated masks otherwise than Keras 3.15 does, in a way that could show in this layer.
bool hasOldMaskRules(const CanonicalLayer& layer, const Dialect& dialect) {
  const auto isAmong = [](const ConfigValue& kind, const ConfigValue::List& kinds) {
    return std::ranges::count(kinds, kind) != 0;
  };
  const std::string& kind = layer.className;
  if (!dialect.usesMasks()) return false;
  if (isAmong(kind, {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"})) {
    return dialect.isBefore({3, 4, 0});
  }
  if (isAmong(kind, {"Identity", "Rescaling", "Normalization"})) return dialect.generation() < 3;  // they dropped it
  if (kind == "Softmax") return dialect.isBefore({3, 10, 0});
  if (kind == "MultiHeadAttention" || kind == "GroupQueryAttention") {
    const ConfigValue axes = layer.options.get<ConfigValue>("attention_axes", ConfigValue::List{1});
    return dialect.isBefore({3, 10, 0}) &&
           (layer.options.get("dropout", 0.0) > 0 || axes != ConfigValue::List{1} || dialect.usesAttentionScores());
  }
  return kind == "TimeDistributed" && dialect.generation() < 3 &&
         !isAmong(layer.options.at("layer").config().at("class_name"),
                  {"Dense", "Activation", "Dropout", "BatchNormalization"});
}

void dropHarmless(CanonicalLayer& layer) {
  const std::string& kind = layer.className;
  Config& options = layer.options;
  if (kind == "LeakyReLU") renameKey(options, "alpha", "negative_slope");
  if (kind.starts_with("DepthwiseConv") || kind.starts_with("SeparableConv") || kind.ends_with("Transpose")) {
    eraseIfEquals(options, "groups", 1);
  }
  if (kind == "BatchNormalization") options.erase("synchronized");
  if (kind == "BatchNormalization" && !options.get("renorm", false))
    eraseAll(options, {"renorm_momentum", "renorm_clipping"});
  if (kind == "BatchNormalization") eraseIfEquals(options, "keras1_mode", 0);
  // A quantized kernel is frozen anyway, and is saved with the product added.
  if (options.contains("quantization") || options.get<ConfigValue>("lora_rank", 0) == 0) {
    if (!kind.empty()) eraseAll(options, {"lora_rank", "lora_alpha"});
  }
  if (kind == "ReversibleEmbedding") options.erase("reverse_dtype");
  if (kind == "TransformerDecoder") eraseAll(options, {"decoder_sequence_shape", "encoder_sequence_shape"});
  if (kind == "ViTPatchingAndEmbedding") eraseAll(options, {"num_patches", "num_positions"});
  if (isApproximateGelu(options.get<ConfigValue>("activation", {}))) options.set("activation", "gelu_approximate");
  if (kind == "Discretization") eraseAll(options, {"num_bins", "epsilon"});  // only for adapting
  if (kind == "Resizing") eraseIfEquals(options, "fill_mode", "constant");
  if (kind == "AutoContrast") options.erase("data_format");  // which it ignores
  if (!kind.empty()) options.erase("bounding_box_format");
  if (options.contains("output_mode") && !kind.empty()) {
    eraseAll(options, {"sparse", "has_input_vocabulary", "vocabulary_dtype"});
    eraseIfEquals(options, "encoding", "utf-8");
    if (options.at("output_mode") == "binary") options.set("output_mode", "multi_hot");
    if (options.at("output_mode") == "tf-idf") options.set("output_mode", "tf_idf");
  }
  if (kind == "Embedding") options.erase("input_length");
  if (kind.starts_with("SimpleRNN") || kind.starts_with("GRU") || kind.starts_with("LSTM")) {
    eraseAll(options, {"implementation", "use_cudnn"});
  }
  if (kind == "InputLayer") eraseAll(options, {"batch_shape", "sparse", "optional"});
}

/// Keras 3 casts the floats that a layer is given to its dtype, unless the layer converts its own inputs.
void keepIntegerDType(CanonicalLayer& layer, const std::string& policy, const Config& saved, const Dialect& dialect) {
  const std::string& kind = layer.className;
  if (policy.find("float") != std::string::npos || kind.empty() || kind == "InputLayer") return;
  if (kind == "Rescaling" || kind == "Resizing") throw FormatError("lamina rescales and resizes only to floats");
  const bool convertsItself =
      familyOfClass(kind) == "preprocessing" || familyOfClass(kind) == "normalization" || kind.ends_with("Embedding");
  if (dialect.generation() >= 3 && !convertsItself && saved.get("autocast", true)) layer.options.set("dtype", policy);
}

/// What UpSampling2D makes of integers that it interpolates.
void markIntegerUpSampling(Config& options, const Dialect& dialect) {
  if (options.get<std::string>("interpolation", "nearest") == "nearest") return;
  if (dialect.isBefore({3, 6, 0}) || dialect.isFirstLamina()) {
    options.set("integers", dialect.generation() < 3 || dialect.isFirstLamina() ? "float32" : "truncate");
  }
}

}  // namespace

const Config& oldHardSigmoid() {
  const auto layer = [](const char* className, Config config) -> Config {
    return {{"module", "keras.layers"}, {"class_name", className}, {"config", std::move(config)}};
  };
  static const Config pipeline =
      layer("Pipeline",
            {{"name", "hard_sigmoid_keras2"},
             {"layers", ConfigValue::List{layer("Rescaling", {{"name", "slope"}, {"scale", 0.2}, {"offset", 0.5}}),
                                          layer("ReLU", {{"name", "bounds"}, {"max_value", 1.0}})}}});
  return pipeline;
}

void renameKey(Config& options, std::string_view from, std::string_view to) {
  if (const ConfigValue* value = options.find(from)) {
    options.set(to, ConfigValue(*value));
    options.erase(from);
  }
}

const ConfigValue* tupleItems(const ConfigValue& value) {
  if (!value.isConfig()) return nullptr;
  const Config& object = value.config();
  const ConfigValue* tag = object.find("class_name");
  if (tag == nullptr || *tag != "__tuple__") return nullptr;
  return object.contains("items") ? &object.at("items") : &object.at("config").config().at("value");
}

bool isNested(const ConfigValue& value) {
  const auto isContainer = [](const ConfigValue& item) { return item.isList() || item.isConfig(); };
  return value.isList() ? std::ranges::any_of(value.list(), isContainer)
                        : value.isConfig() && std::ranges::any_of(value.config(), isContainer, &Config::Entry::value);
}

ConfigValue untagged(const ConfigValue& value) {
  if (value.isList() && isNested(value)) {
    ConfigValue::List items;
    for (const ConfigValue& item : value.list()) items.push_back(untagged(item));
    return items;
  }
  if (!value.isConfig()) return value;
  const Config& object = value.config();
  const ConfigValue* tag = object.find("class_name");
  if (tag != nullptr && (*tag == "__numpy__" || *tag == "__tensor__" || *tag == "__bytes__")) {
    return untagged(object.at("config").config().at("value"));
  }
  if (const ConfigValue* items = tupleItems(value)) return untagged(*items);
  if (tag != nullptr && *tag == "TensorShape") return object.at("items");
  const ConfigValue* inner = object.find("config");
  if (inner != nullptr && inner->isConfig() && inner->config().contains("name")) return value;
  std::vector<Config::Entry> entries;
  for (const auto& [key, item] : object) entries.push_back({key, untagged(item)});
  return Config(std::move(entries));
}

CanonicalLayer canonicalLayer(const std::string& className, const Config& config, const Dialect& dialect) {
  constexpr std::array common{"name", "trainable", "dtype", "batch_input_shape", "input_dtype", "autocast"};
  std::vector<Config::Entry> options;
  for (const auto& [key, value] : config) {
    if (std::ranges::count(common, key) != 0) continue;
    const bool isObject =
        key.ends_with("_initializer") || key.ends_with("_regularizer") || key.ends_with("_constraint");
    const bool isOldHardSigmoid = value.isConfig() && value.config() == oldHardSigmoid();
    options.push_back({key, isOldHardSigmoid ? "hard_sigmoid_keras2"
                            : isObject       ? plainObject(untagged(value))
                                             : untagged(value)});
  }
  const std::string policy = dtypeName(config.find("dtype"));
  CanonicalLayer layer{className, config.get<std::string>("name", ""), config.get("trainable", true),
                       Config(std::move(options))};
  readQuantization(policy, dialect, layer);
  keepIntegerDType(layer, policy, config, dialect);
  if (className == "UpSampling2D") markIntegerUpSampling(layer.options, dialect);
  if (className == "RandomCrop" && dialect.isBefore({3, 8, 0}))
    layer.options.set("at_inference", dialect.isBefore({3, 6, 0}) ? "resize" : "crop");
  if (dialect.generation() < 3) upgradeKeras2(layer, dialect);
  if (hasOldMaskRules(layer, dialect)) layer.options.set("old_mask_rules", true);
  dropHarmless(layer);
  return layer;
}

std::optional<TensorType> declaredInput(const Config& config) {
  const ConfigValue* shape = config.find(config.contains("batch_shape") ? "batch_shape" : "batch_input_shape");
  if (shape == nullptr || shape->isNull()) return std::nullopt;
  TensorType type{withContext("batch_shape", [&] { return untagged(*shape).as<Shape>(); })};
  const std::string dtype = dtypeName(config.find(config.contains("input_dtype") ? "input_dtype" : "dtype"));
  type.dtype = nearestDType(dtype);
  return type;
}

}  // namespace lamina::detail
