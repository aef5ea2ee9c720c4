#include <lamina/core/spatial.hpp>

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/keras1.hpp"
#include "layers/registry.hpp"

#include <algorithm>
#include <map>

namespace lamina::detail {
namespace {

using Renames = std::map<std::string_view, std::string_view>;

const Renames& classNames() {
  static const Renames names{{"Convolution1D", "Conv1D"},
                             {"Convolution2D", "Conv2D"},
                             {"Convolution3D", "Conv3D"},
                             {"AtrousConvolution1D", "Conv1D"},
                             {"AtrousConvolution2D", "Conv2D"},
                             {"Deconvolution2D", "Conv2DTranspose"},
                             {"SeparableConvolution2D", "SeparableConv2D"},
                             {"TimeDistributedDense", "Dense"}};
  return names;
}

const Renames& keys() {
  static const Renames names{{"output_dim", "units"},
                             {"nb_filter", "filters"},
                             {"nb_feature", "pieces"},
                             {"filter_length", "kernel_size"},
                             {"subsample", "strides"},
                             {"subsample_length", "strides"},
                             {"stride", "strides"},
                             {"border_mode", "padding"},
                             {"pool_length", "pool_size"},
                             {"atrous_rate", "dilation_rate"},
                             {"length", "size"},
                             {"bias", "use_bias"},
                             {"inner_activation", "recurrent_activation"},
                             {"p", "rate"},
                             {"sigma", "stddev"},
                             {"dropout_W", "dropout"},
                             {"dropout_U", "recurrent_dropout"},
                             {"init", "kernel_initializer"},
                             {"inner_init", "recurrent_initializer"},
                             {"W_regularizer", "kernel_regularizer"},
                             {"U_regularizer", "recurrent_regularizer"},
                             {"b_regularizer", "bias_regularizer"},
                             {"W_constraint", "kernel_constraint"},
                             {"b_constraint", "bias_constraint"},
                             {"t_left_init", "t_left_initializer"},
                             {"a_left_init", "a_left_initializer"},
                             {"t_right_init", "t_right_initializer"},
                             {"a_right_init", "a_right_initializer"},
                             {"mode", "keras1_mode"}};
  return names;
}

/// Keras 1 saved a regularizer or a constraint as its name beside its options.
ConfigValue upgradeRule(const ConfigValue& rule) {
  if (!rule.isConfig() || !rule.config().contains("name")) return rule;
  Config options = rule.config();
  options.erase("name");
  renameKey(options, "m", "max_value");
  return Config{{"class_name", options.contains("l1") ? "L1L2" : rule.config().at("name")}, {"config", options}};
}

void gather(Config& options, std::string_view into, std::initializer_list<std::string_view> parts) {
  if (!options.contains(*parts.begin())) return;
  ConfigValue::List values;
  for (const std::string_view part : parts) {
    values.push_back(options.at(part));
    options.erase(part);
  }
  options.set(into, values);
}

ConfigValue upgradeZeroPadding(const ConfigValue& padding, bool isImage) {
  using Pairs = std::vector<std::vector<int>>;
  if (padding.isConfig()) {
    const auto side = [&](std::string_view key) { return padding.config().get(key, 0); };
    const std::vector across{side("left_pad"), side("right_pad")};
    return isImage ? Pairs{{side("top_pad"), side("bottom_pad")}, across} : Pairs{across};
  }
  if (!isImage || !padding.isList() || padding.list().size() != 4) return padding;
  const auto sides = padding.as<std::vector<int>>();
  return Pairs{{sides[0], sides[1]}, {sides[2], sides[3]}};
}

/// A deconvolution was told its output's size, which Keras 2 gets from how much is added to the least one.
void replaceOutputShape(Config& options) {
  const bool channelsFirst = options.at("data_format") == "channels_first";
  const Shape sizes = options.get<Shape>("output_shape").slice(channelsFirst ? 2 : 1);
  const std::vector<int> kernel = Sizes(options.get<std::vector<int>>("kernel_size")).expand(2, "kernel_size");
  const std::vector<int> strides = Sizes(options.get<std::vector<int>>("strides")).expand(2, "strides");
  const bool isSame = options.at("padding") == "same";
  std::vector<std::int64_t> extra;
  bool isUsual = true;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t rest = (sizes[axis] - (isSame ? 1 : kernel[axis])).value() % strides[axis];
    isUsual = isUsual && rest == (isSame ? strides[axis] - 1 : std::max(strides[axis] - kernel[axis], 0));
    extra.push_back(isSame && kernel[axis] % 2 == 0 ? rest + 1 : rest);
  }
  options.erase("output_shape");
  if (!isUsual) options.set("output_padding", extra);
}

bool takesDataFormat(std::string_view className) { return className.ends_with("2D") || className.ends_with("3D"); }

}  // namespace

Config upgradeKeras1Layer(const Config& object, const Dialect& dialect,
                          const std::function<std::string()>& dimOrdering) {
  const auto saved = object.get<std::string>("class_name");
  const bool wasKept = saved == "Highway" || saved == "MaxoutDense";
  if (dialect.generation() != 1 && !wasKept) return object;
  const auto renamed = classNames().find(saved);
  if (renamed == classNames().end() && !isBuiltInClass(saved)) return object;
  const std::string className(renamed != classNames().end() ? renamed->second : saved);

  Config options;
  for (const auto& [key, value] : object.at("config").config()) {
    const auto found = keys().find(key);
    options.set(found != keys().end() ? found->second : key,
                key.ends_with("_regularizer") || key.ends_with("_constraint") ? upgradeRule(value) : value);
  }
  gather(options, "kernel_size", {"nb_row", "nb_col"});
  gather(options, "kernel_size", {"kernel_dim1", "kernel_dim2", "kernel_dim3"});
  if (takesDataFormat(saved)) {
    const auto ordering = options.contains("dim_ordering") ? options.get<std::string>("dim_ordering") : dimOrdering();
    options.set("data_format", ordering == "th" ? "channels_first" : ordering == "tf" ? "channels_last" : ordering);
  }
  if (className == "Embedding") {
    renameKey(options, "units", "output_dim");
    for (const std::string role : {"_initializer", "_regularizer", "_constraint"})
      renameKey(options, "kernel" + role, "embeddings" + role);
    options.erase("dropout");  // of whole words in training, which no later Keras has
  } else {
    options.erase("input_dim");
  }
  if (className == "PReLU") renameKey(options, "kernel_initializer", "alpha_initializer");
  if (className.starts_with("ZeroPadding"))
    options.set("padding", upgradeZeroPadding(options.at("padding"), className == "ZeroPadding2D"));
  if (className == "Conv2DTranspose") replaceOutputShape(options);
  if (options.contains("forget_bias_init")) options.set("unit_forget_bias", options.at("forget_bias_init") == "one");
  for (const std::string_view key :
       {"dim_ordering", "input_length", "consume_less", "forget_bias_init", "transform_bias"})
    options.erase(key);

  Config upgraded = object;
  upgraded.set("class_name", className);
  upgraded.set("config", options);
  return upgraded;
}

}  // namespace lamina::detail
