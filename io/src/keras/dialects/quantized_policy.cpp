#include "keras/dialects/quantized_policy.hpp"

#include "core/fail.hpp"
#include "io/json.hpp"

namespace lamina::detail {
namespace {

Config object(const char* module, const char* className, Config config) {
  return {{"module", module}, {"class_name", className}, {"config", std::move(config)}, {"registered_name", {}}};
}

bool roundsInputs(const ConfigValue& settings, bool byDefault) {
  if (settings.isNull()) return byDefault;
  const auto quantizer = settings.config().get<Config>("config").get<ConfigValue>("activation_quantizer", {});
  if (quantizer.isNull()) return false;
  const Config options = quantizer.config().get<Config>("config");
  const ConfigValue usualRange = ConfigValue::List{-127, 127};
  if (quantizer.config().at("class_name") != "AbsMaxQuantizer" ||
      options.get("value_range", usualRange) != usualRange || options.get("epsilon", 1e-7) != 1e-7) {
    throw FormatError("lamina quantizes inputs only as the default AbsMaxQuantizer does");
  }
  return true;
}

}  // namespace

void readQuantization(const std::string& policy, const Dialect& dialect, CanonicalLayer& layer) {
  const std::size_t end = policy.find("_from_");
  if (end == std::string::npos) return;  // it only chooses a precision, and that is for whoever runs the model
  std::string mode = policy.substr(0, end);
  const auto settings = layer.options.get<ConfigValue>("quantization_config", {});
  if (mode == "int4" && dialect.isBefore({3, 14, 0})) {
    mode = "early_int4";
  } else if (mode == "int4" || mode.starts_with("int4/")) {
    ConfigValue block = mode == "int4" ? ConfigValue() : parseJson(mode.substr(5));
    if (!settings.isNull()) block = settings.config().get<Config>("config").get<ConfigValue>("block_size", {});
    layer.options.set("quantization_block", block.isNull() || block == -1 ? 0 : block);
    mode = "int4";
  } else if (mode != "int8") {
    fail<FormatError>("its weights are quantized ({}), and lamina reads only int8 and int4", quote(policy));
  }
  const bool roundsByDefault = mode != "int4" || layer.className == "ReversibleEmbedding";
  layer.options.set("quantization", roundsInputs(settings, roundsByDefault) ? mode : mode + "_weights");
  layer.options.erase("quantization_config");
}

void writeQuantization(Config& config) {
  const auto mode = config.get<std::string>("quantization", "");
  if (!mode.starts_with("int")) return;  // Keras no longer has its early int4
  const bool roundsInput = !mode.ends_with("_weights");
  Config quantizers{{"weight_quantizer", {}}, {"activation_quantizer", {}}};
  if (mode.starts_with("int8")) {
    config.set("dtype",
               object("keras.dtype_policies", "QuantizedDTypePolicy", {{"mode", "int8"}, {"source_name", "float32"}}));
    if (!roundsInput)
      config.set("quantization_config", object("keras.quantizers", "Int8QuantizationConfig", quantizers));
  } else {
    const int block = config.at("quantization_block") == 0 ? -1 : config.get<int>("quantization_block");
    config.set("dtype", object("keras.dtype_policies", "Int4DTypePolicy",
                               {{"mode", fmt::format("int4/{}", block)}, {"source_name", "float32"}}));
    if (roundsInput) quantizers.set("activation_quantizer", object("keras.quantizers", "AbsMaxQuantizer", {}));
    quantizers.set("block_size", block);
    // Keras takes no quantizer beside blocks, which round an input only where that is the layer's default.
    if (!roundsInput || block == -1) {
      config.set("quantization_config", object("keras.quantizers", "Int4QuantizationConfig", quantizers));
    }
    config.erase("quantization_block");
  }
  config.erase("quantization");
}

}  // namespace lamina::detail
