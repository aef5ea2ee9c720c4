#include "engine/fields.hpp"
#include "layers/common_options.hpp"

#include <algorithm>

namespace lamina::detail {

void Fields::read(BuiltInLayer& layer, const Config& config, const DecodeLayer& decode) {
  Fields fields;
  fields.source_ = &config;
  fields.decodeLayer_ = &decode;
  fields.describe(layer);
}

Config Fields::write(const BuiltInLayer& layer, const EncodeLayer& encode) {
  Fields fields;
  fields.encodeLayer_ = &encode;
  fields.describe(*std::static_pointer_cast<BuiltInLayer>(layer.share()));  // a copy, as `describe` is not const
  writeCommonOptions(layer, fields.written_);
  return std::move(fields.written_);
}

Regularizer Fields::activityRegularizerOf(const BuiltInLayer& layer) {
  Fields fields;
  fields.describe(*std::static_pointer_cast<BuiltInLayer>(layer.share()));
  return std::move(fields.activityRegularizer_);
}

void Fields::replaceLayers(BuiltInLayer& layer, const ReplaceLayer& replace) {
  Fields fields;
  fields.replaceLayer_ = &replace;
  fields.describe(layer);
}

void Fields::visit(std::string_view key, Regularizer& regularizer) {
  if (key == "activity_regularizer") activityRegularizer_ = regularizer;
}

void Fields::visit(std::string_view /*key*/, LayerPtr& layer) {
  if (layer && replaceLayer_ != nullptr) layer = (*replaceLayer_)(*layer);
}

void Fields::visit(std::string_view key, Layers& layers) {
  for (LayerPtr& layer : layers) visit(key, layer);
}

void Fields::visit(std::string_view /*key*/, ActivationFunction& function) {
  if (function.layer() && replaceLayer_ != nullptr) function = *(*replaceLayer_)(*function.layer());
}

void Fields::describe(BuiltInLayer& layer) {
  layer.describe(*this);
  extension("old_mask_rules", layer.oldMaskRules_, false);
}

std::size_t Fields::choose(std::string_view key, std::size_t current, const ConfigValue::List& spellings) {
  ConfigValue spelling = spellings.at(current);
  (*this)(key, spelling);
  const auto found = std::ranges::find(spellings, spelling);
  if (found == spellings.end()) {
    fail<ValueError>("{} must be one of {}, but got {:.80}", key, ConfigValue(spellings).toString(),
                     spelling.toString());
  }
  return found - spellings.begin();
}

void Fields::verbatim(Config& options, const std::function<bool(std::string_view key)>& takes) {
  for (const auto& [key, value] : isReading() ? *source_ : options) {
    if (takes(key)) (isReading() ? options : written_).set(key, value);
  }
}

void Fields::inlined(LayerPtr& inner) {
  if (replaceLayer_ != nullptr) return visit("", inner);
  inner = inner->share();
  dynamic_cast<BuiltInLayer&>(*inner).describe(*this);
}

void Fields::numberOrList(std::string_view key, Sizes& value) {
  if (!isReading() && value.values().size() == 1) {
    written_.set(key, value.values()[0]);
  } else {
    (*this)(key, value);
  }
}

void Fields::weight(const std::string& name, Initializer& initializer, Regularizer& regularizer,
                    Constraint& constraint) {
  (*this)(name + "_initializer", initializer);
  (*this)(name + "_regularizer", regularizer);
  (*this)(name + "_constraint", constraint);
}

ConfigValue Fields::encodeObject(const std::string& className, const Config& config) {
  return Config{{"class_name", className}, {"config", config}};
}

ConfigValue Fields::encode(const Sizes& sizes) { return sizes.empty() ? ConfigValue() : sizes.values(); }

ConfigValue Fields::encode(const Initializer& initializer) {
  return encodeObject(initializer.className(), initializer.config());
}

ConfigValue Fields::encode(const ActivationFunction& function) const {
  return function.layer() ? encode(function.layer()) : function.name();
}

ConfigValue Fields::encode(const LayerPtr& layer) const {
  return layer && encodeLayer_ != nullptr ? (*encodeLayer_)(*layer) : ConfigValue();
}

ConfigValue Fields::encode(const Layers& layers) const {
  ConfigValue::List items;
  for (const LayerPtr& layer : layers) items.push_back(encode(layer));
  return items;
}

void Fields::decode(const ConfigValue& stored, Layers& layers) const {
  layers.clear();
  for (const ConfigValue& item : stored.list()) decode(item, layers.emplace_back());
}

void Fields::decode(const ConfigValue& stored, Sizes& sizes) {
  sizes = stored.isNull() ? Sizes() : stored.isList() ? Sizes(stored.as<std::vector<int>>()) : Sizes(stored.as<int>());
}

void Fields::decode(const ConfigValue& stored, DataFormat& format) {
  if (!stored.isNull()) format = parseDataFormat(stored.text());
}

void Fields::decode(const ConfigValue& stored, Padding& padding) { padding = parsePadding(stored.text()); }

void Fields::decode(const ConfigValue& stored, Interpolation& interpolation) {
  interpolation = parseInterpolation(stored.text());
}

void Fields::decode(const ConfigValue& stored, Initializer& initializer) {
  if (stored.isText()) {
    initializer = Initializer(stored.text(), {});
  } else if (!stored.isNull()) {
    const ConfigValue* config = stored.config().find("config");  // for a Python function, this is its name
    initializer = Initializer(stored.config().get<std::string>("class_name"),
                              config != nullptr && config->isConfig() ? config->config() : Config());
  }
}

void Fields::decode(const ConfigValue& stored, ActivationFunction& function) const {
  if (stored.isConfig()) {
    function = *(*decodeLayer_)(stored);
  } else {
    function = stored.isNull() ? ActivationFunction() : ActivationFunction(stored.text());
  }
}

void Fields::decode(const ConfigValue& stored, LayerPtr& layer) const {
  layer = stored.isNull() ? nullptr : (*decodeLayer_)(stored);
}

}  // namespace lamina::detail
