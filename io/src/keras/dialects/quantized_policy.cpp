#include "keras/dialects/quantized_policy.hpp"

#include "core/fail.hpp"

namespace lamina::detail {
namespace {

Config object(const char* module, const char* className, Config config) {
  return {{"module", module}, {"class_name", className}, {"config", std::move(config)}, {"registered_name", {}}};
}

bool roundsInputs(const ConfigValue& settings) {
  if (settings.isNull()) return true;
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

void readQuantization(const std::string& policy, Config& options) {
  if (policy.find("_from_") == std::string::npos) return;  // it only chooses a precision, and lamina's is float32
  if (!policy.starts_with("int8_from_"))
    fail<FormatError>("its weights are quantized ({}), and lamina reads only int8", quote(policy));
  options.set("quantization",
              roundsInputs(options.get<ConfigValue>("quantization_config", {})) ? "int8" : "int8_weights");
  options.erase("quantization_config");
}

void writeQuantization(Config& config) {
  if (!config.contains("quantization")) return;
  config.set("dtype",
             object("keras.dtype_policies", "QuantizedDTypePolicy", {{"mode", "int8"}, {"source_name", "float32"}}));
  if (config.at("quantization") == "int8_weights") {
    config.set("quantization_config", object("keras.quantizers", "Int8QuantizationConfig",
                                             {{"weight_quantizer", {}}, {"activation_quantizer", {}}}));
  }
  config.erase("quantization");
}

}  // namespace lamina::detail
