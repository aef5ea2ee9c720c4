// A layer lists its options once, in `describe`. Going through that list either reads its config or writes it.
#pragma once

#include <lamina/core/spatial.hpp>
#include <lamina/layers/activation_function.hpp>
#include <lamina/layers/built_in.hpp>

#include "core/fail.hpp"
#include "layers/registry.hpp"

#include <string>
#include <string_view>

namespace lamina::detail {

class Fields {
 public:
  static void read(BuiltInLayer& layer, const Config& config, const DecodeLayer& decode);
  static Config write(const BuiltInLayer& layer, const EncodeLayer& encode);

  /// The option itself, which its config cannot show if it is a function.
  static Regularizer activityRegularizerOf(const BuiltInLayer& layer);
  /// Gives a handle other layers in place of those among its options.
  static void replaceLayers(BuiltInLayer& layer, const ReplaceLayer& replace);

  /// One for `read` to fill in, of a class whose public constructor needs other layers.
  template <class Kind>
  static std::shared_ptr<BuiltInLayer> blank() {
    return std::make_shared<Kind>(Kind());
  }

  bool isReading() const { return source_ != nullptr; }

  /// An option that keeps its default if the config lacks it.
  template <class T>
  void operator()(std::string_view key, T& value) {
    if (!isReading()) {
      visit(key, value);
      written_.set(key, encode(value));
    } else if (const ConfigValue* stored = source_->find(key)) {
      withContext(key, [&] { decode(*stored, value); });
    }
  }

  /// Throws ValueError if it reads a config that lacks this option.
  void require(std::string_view key) const {
    if (isReading()) source_->at(key);
  }

  template <class T>
  void required(std::string_view key, T& value) {
    require(key);
    (*this)(key, value);
  }

  /// An option that Keras 3 lacks. It is written only if it matters, so that Keras refuses only what it would misread.
  template <class T>
  void extension(std::string_view key, T& value, const T& inKeras) {
    if (isReading() || value != inKeras) (*this)(key, value);
  }

  /// An enumeration, by what Keras writes for each of its enumerators in turn.
  template <class Enum>
  void choice(std::string_view key, Enum& value, const ConfigValue::List& spellings) {
    value = static_cast<Enum>(choose(key, static_cast<std::size_t>(value), spellings));
  }

  /// Options that the layer keeps as they are saved. It reads those that it `takes`.
  void verbatim(Config& options, const std::function<bool(std::string_view key)>& takes);

  /// The options of a built-in layer inside this one, as if they were its own.
  void inlined(LayerPtr& inner);

  /// Sizes that Keras writes as a bare number when there is only one.
  void numberOrList(std::string_view key, Sizes& value);

  /// The three options of a weight, such as "kernel_initializer".
  void weight(const std::string& name, Initializer& initializer, Regularizer& regularizer, Constraint& constraint);

  /// The options that follow the weights of Dense and the convolutions.
  template <class Options>
  void biasAndActivation(Options& options) {
    (*this)("activation", options.activation);
    (*this)("use_bias", options.useBias);
    weight("bias", options.biasInitializer, options.biasRegularizer, options.biasConstraint);
    (*this)("activity_regularizer", options.activityRegularizer);
  }

 private:
  Fields() = default;
  void describe(BuiltInLayer& layer);
  std::size_t choose(std::string_view key, std::size_t current, const ConfigValue::List& spellings);

  // What it does with an option beside writing it.
  template <class T>
  void visit(std::string_view /*key*/, T& /*value*/) {}
  void visit(std::string_view key, Regularizer& regularizer);
  void visit(std::string_view key, LayerPtr& layer);
  void visit(std::string_view key, Layers& layers);
  void visit(std::string_view key, ActivationFunction& function);

  template <class T>
  ConfigValue encode(const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      return toString(value);
    } else {
      return value;
    }
  }
  template <class Role>
  ConfigValue encode(const WeightRule<Role>& rule) const {
    return rule && !rule.function() ? encodeObject(rule.className(), rule.config()) : ConfigValue();
  }
  static ConfigValue encode(const Sizes& sizes);
  static ConfigValue encode(const Initializer& initializer);
  ConfigValue encode(const ActivationFunction& function) const;
  ConfigValue encode(const LayerPtr& layer) const;
  ConfigValue encode(const Layers& layers) const;
  static ConfigValue encodeObject(const std::string& className, const Config& config);

  template <class T>
  void decode(const ConfigValue& stored, T& value) const {
    value = stored.as<T>();
  }
  template <class Role>
  void decode(const ConfigValue& stored, WeightRule<Role>& rule) const {
    if (stored.isNull()) return;
    rule = {stored.config().get<std::string>("class_name"), stored.config().get<Config>("config", {})};
  }
  static void decode(const ConfigValue& stored, Sizes& sizes);
  static void decode(const ConfigValue& stored, DataFormat& format);
  static void decode(const ConfigValue& stored, Padding& padding);
  static void decode(const ConfigValue& stored, Interpolation& interpolation);
  static void decode(const ConfigValue& stored, Initializer& initializer);
  void decode(const ConfigValue& stored, ActivationFunction& function) const;
  void decode(const ConfigValue& stored, LayerPtr& layer) const;
  void decode(const ConfigValue& stored, Layers& layers) const;

  const Config* source_ = nullptr;
  Config written_;
  const DecodeLayer* decodeLayer_ = nullptr;
  const EncodeLayer* encodeLayer_ = nullptr;
  const ReplaceLayer* replaceLayer_ = nullptr;
  Regularizer activityRegularizer_;
};

}  // namespace lamina::detail
