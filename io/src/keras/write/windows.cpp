#include "core/spatial_axes.hpp"
#include "keras/write/rewrites.hpp"
#include "layers/registry.hpp"
#include "layers/tensor_config.hpp"

#include <algorithm>
#include <limits>

namespace lamina::detail {
namespace {

using Pairs = std::vector<std::vector<std::int64_t>>;

DataFormat formatOf(const Site& site) { return parseDataFormat(site.config.get<std::string>("data_format")); }

/// ZeroPadding or Cropping, for any rank.
Symbol withMargins(const Site& site, const std::string& action, const Symbol& x, const Pairs& margins) {
  const Config config{{action == "Cropping" ? "cropping" : "padding", margins},
                      {"data_format", site.config.at("data_format")}};
  const LayerPtr layer = makeBuiltIn(action + std::to_string(margins.size()) + "D", config, {});
  Exporter::rename(*layer, site.exporter().freshName(site.layer.name()));
  return site.exporter().exportCall(*layer, {x}, {})[0];
}

Symbol padSpatially(const Site& site, const Symbol& x, Pairs margins, NamedArguments options) {
  margins.insert(margins.begin(), firstSpatialAxis(formatOf(site)), {0, 0});
  margins.resize(x.shape().rank(), {0, 0});
  options.push_back({"pad_width", margins});
  return site.op("Pad", {x}, options);
}

/// Nothing if it depends on a size that is not known.
std::optional<std::vector<std::int64_t>> marginOf(Padding padding, Dim size, std::int64_t extent, int stride) {
  const std::int64_t spare = extent - 1;
  if (padding == Padding::Full) return {{spare, spare}};
  if (padding == Padding::Causal) return {{spare, 0}};
  if (padding == Padding::TheanoSame)
    return {{theanoConvolutionMargin(extent), spare - theanoConvolutionMargin(extent)}};
  if (padding != Padding::Same) return {{0, 0}};
  if (!size.isKnown() && stride > 1) return std::nullopt;
  const std::int64_t total = std::max<std::int64_t>(spare - (size.valueOr(1) - 1) % stride, 0);
  return {{total / 2, total - total / 2}};
}

Symbol everyNth(const Site& site, const Symbol& x, const std::vector<int>& strides) {
  Argument::List key;
  const auto add = [&](int step) { key.push_back(Argument::slice({}, {}, step)); };
  while (std::ssize(key) < firstSpatialAxis(formatOf(site))) add(1);
  std::ranges::for_each(strides, add);
  return site.op("GetItem", {x}, {{"key", key}});
}

StandIn convolution(const Site& site, Padding padding) {
  const auto sizes = site.config.get<std::vector<int>>("kernel_size");
  const auto strides = site.config.get<std::vector<int>>("strides");
  const auto dilations = site.config.get<std::vector<int>>("dilation_rate");
  const bool stridesAndDilates = std::ranges::max(strides) > 1 && std::ranges::max(dilations) > 1;
  const bool lacksPadding = padding > Padding::Causal || (padding == Padding::Causal && !site.is("Conv1D"));
  if ((!stridesAndDilates && !lacksPadding) || !site.config.at("activation").isText()) return std::nullopt;
  Pairs margins;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    const Dim size = spatialSizes(site.x().shape(), formatOf(site))[axis];
    const auto margin = marginOf(padding, size, std::int64_t{sizes[axis] - 1} * dilations[axis] + 1, strides[axis]);
    if (!margin) return std::nullopt;
    margins.push_back(*margin);
  }
  const Symbol padded = withMargins(site, "ZeroPadding", site.x(), margins);
  if (!stridesAndDilates) return site.callVariant({{"padding", "valid"}}, {padded});
  const Symbol everywhere =
      site.callVariant({{"padding", "valid"}, {"strides", 1}, {"activation", "linear"}}, {padded})[0];
  return Symbols{site.activate(everyNth(site, everywhere, strides))};
}

StandIn theanoTransposedConvolution(const Site& site) {
  if (!site.config.at("activation").isText()) return std::nullopt;
  const auto dilations = site.config.get<std::vector<int>>("dilation_rate");
  std::vector<int> usual = site.config.get<std::vector<int>>("strides");
  for (int& extra : usual) --extra;
  Pairs margins;
  for (const int size : site.config.get<std::vector<int>>("kernel_size")) {
    margins.emplace_back(2, theanoConvolutionMargin(std::int64_t{size - 1} * dilations[margins.size()] + 1));
  }
  const Config changes{
      {"padding", "valid"}, {"output_padding", site.config.get("output_padding", usual)}, {"activation", "linear"}};
  return Symbols{site.activate(withMargins(site, "Cropping", site.callVariant(changes, site.inputs)[0], margins))};
}

Symbol theanoPool(const Site& site) {
  Pairs margins;
  for (const int size : site.config.get<std::vector<int>>("pool_size"))
    margins.push_back({theanoPoolMargin(size), size - 1 - theanoPoolMargin(size)});
  const auto pooled = [&](const Symbol& x, float filler) {
    return site.callVariant({{"padding", "valid"}},
                            {padSpatially(site, x, margins, {{"mode", "constant"}, {"constant_values", filler}})})[0];
  };
  if (site.className.starts_with("Max")) return pooled(site.x(), std::numeric_limits<float>::lowest());
  return site.op("Divide", {pooled(site.x(), 0), pooled(site.op("OnesLike", {site.x()}), 0)});
}

/// A moving average over repeated pixels goes from each to the next in even steps.
StandIn upsampledFromCorners(const Site& site) {
  if (site.config.at("interpolation") == "nearest")
    return site.callVariant({{"half_pixel_centers", true}}, site.inputs);
  const auto size = site.config.get<std::vector<int>>("size");
  const Symbol repeated =
      site.callVariant({{"half_pixel_centers", true}, {"interpolation", "nearest"}}, site.inputs)[0];
  const Symbol padded = padSpatially(site, repeated, {{0, size[0] - 1}, {0, size[1] - 1}}, {{"mode", "symmetric"}});
  return Symbols{site.call(AveragePooling2D(size, {.strides = 1, .dataFormat = formatOf(site)}), {padded})};
}

/// Keras 3.15 rounds the integers that it interpolates, and clips them to their type by itself.
Symbols upsampledIntegers(const Site& site) {
  const auto mode = site.config.get<std::string>("integers");
  const bool asFloats =
      site.x().dtype() != DType::Float32 && !rangeOfNarrowType(mode) && !site.exporter().isAsFirstRelease();
  const Symbol x = asFloats ? site.op("Cast", {site.x()}, {{"dtype", "float32"}}) : site.x();
  const Symbol y = site.callVariant({{"integers", "round"}}, {x}, site.options)[0];
  return {asFloats && mode == "truncate" ? site.op("Cast", {y}, {{"dtype", toString(site.x().dtype())}}) : y};
}

Symbol withChannelsLast(const Site& site) {
  const Symbol y =
      site.callVariant({{"data_format", "channels_last"}}, {site.call(Permute({2, 1}), site.inputs)}, site.options)[0];
  return site.call(Permute({2, 1}), {y});
}

}  // namespace

StandIn rewriteWindows(Site& site) {
  const ConfigValue saved = site.config.get<ConfigValue>("padding", {});
  if (saved.isText() && !site.className.starts_with("ConvLSTM")) {
    const Padding padding = parsePadding(saved.text());
    if (site.className.ends_with("Transpose"))
      return padding == Padding::TheanoSame ? theanoTransposedConvolution(site) : std::nullopt;
    if (site.config.contains("dilation_rate")) return convolution(site, padding);
    if (padding == Padding::TheanoSame) return Symbols{theanoPool(site)};
  }
  if (site.config.contains("integers")) return upsampledIntegers(site);
  if (site.config.contains("half_pixel_centers")) return upsampledFromCorners(site);
  const bool isOnlyChannelsLast =
      site.is("Cropping1D") || (site.is("SpatialDropout1D") && !LayerAccess::mask(site.x()));
  if (isOnlyChannelsLast && site.config.contains("data_format")) return Symbols{withChannelsLast(site)};
  if (site.config.get<ConfigValue>("at_inference", {}) == "resize" && site.options.training != true) {
    const ResizingOptions options{.cropToAspectRatio = true, .dataFormat = formatOf(site)};
    return Symbols{
        site.call(Resizing(site.config.get<int>("height"), site.config.get<int>("width"), options), site.inputs)};
  }
  return std::nullopt;
}

}  // namespace lamina::detail
