#include <lamina/core/ops/pad.hpp>

#include "core/fail.hpp"
#include "hub/families.hpp"
#include "layers/registry.hpp"

#include <limits>
#include <numeric>

namespace lamina::detail {
namespace {

Symbol batchNormalized(const Symbol& x, const std::string& name) {
  return BatchNormalization({.momentum = 0.9F, .epsilon = 1e-5F, .name = name + "_bn"})(x);
}

Symbol activated(const Symbol& x, const std::string& name) {
  return Activation("relu", {.name = name + "_relu"})(batchNormalized(x, name));
}

/// With strides, it is padded alike on both sides.
Symbol convolved(Symbol x, int filters, int size, int stride, const std::string& name) {
  if (stride > 1 && size > 1) x = ZeroPadding2D((size - 1) / 2, {.name = name + "_pad"})(x);
  return Conv2D(filters, size,
                {.strides = stride,
                 .padding = stride > 1 ? Padding::Valid : Padding::Same,
                 .useBias = false,
                 .name = name + "_conv"})(x);
}

struct ResNetStyle {
  bool isBottleneck;
  bool poolsShortcuts;  ///< As the "vd" blocks do, where the others take strides
  bool activatesFirst;
};

Symbol residualBlock(const Symbol& input, int filters, int stride, bool projects, const ResNetStyle& style,
                     const std::string& name) {
  const int outputs = ConfigValue(Dim(filters) * (style.isBottleneck ? 4 : 1)).as<int>();
  const auto ending = [&](const Symbol& x, const std::string& part) {
    return style.activatesFirst ? x : batchNormalized(x, part);
  };
  Symbol x = style.activatesFirst ? activated(input, name + "_pre_activation") : input;
  Symbol shortcut = projects ? x : input;
  if (projects && style.poolsShortcuts && !style.activatesFirst && stride > 1) {
    shortcut = AveragePooling2D(2, {.strides = stride, .padding = Padding::Same, .name = name + "_0_pool"})(shortcut);
  }
  if (projects)
    shortcut = ending(convolved(shortcut, outputs, 1, style.poolsShortcuts ? 1 : stride, name + "_0"), name + "_0");

  int part = 0;
  const auto next = [&] { return fmt::format("{}_{}", name, ++part); };
  const auto addActivated = [&](int size, int step, const std::string& own) {
    x = activated(convolved(x, filters, size, step, own), own);
  };
  if (style.isBottleneck) addActivated(1, 1, next());
  addActivated(3, stride, next());
  const std::string last = next();
  x = ending(convolved(x, outputs, style.isBottleneck ? 1 : 3, 1, last), last);
  if (style.activatesFirst) return Add({.name = name + "_out"})({shortcut, x});
  return Activation("relu", {.name = name + "_out"})(Add({.name = name + "_add"})({shortcut, x}));
}

Symbol resNetStem(Symbol x, bool activatesFirst, HubSettings& settings) {
  const auto filters = settings.get<std::vector<int>>("input_conv_filters");
  const auto sizes = settings.get<std::vector<int>>("input_conv_kernel_sizes");
  if (filters.empty() || filters.size() != sizes.size() || std::ssize(filters) > mostHubBlocks) {
    throw ValueError("input_conv_filters and input_conv_kernel_sizes need one length");
  }
  for (std::size_t index = 0; index < filters.size(); ++index) {
    const std::string name = fmt::format("conv{}", index + 1);
    x = convolved(x, filters[index], sizes[index], index == 0 ? 2 : 1, name);
    if (index + 1 < filters.size() || !activatesFirst) x = activated(x, name);
  }
  const auto padded = [](const Tensor& images) {
    return ops::pad(images, {1, 1, 0}, {1, 1, 0}, {.value = -std::numeric_limits<float>::infinity()});
  };
  x = activatesFirst ? Lambda(padded, {.name = "pool1_pad"})(x) : ZeroPadding2D(1, {.name = "pool1_pad"})(x);
  return MaxPooling2D(3, {.strides = 2, .name = "pool1_pool"})(x);
}

HubWiring resNetBackbone(HubSettings& settings) {
  const auto type = settings.get<std::string>("block_type");
  const ResNetStyle style{type.starts_with("bottleneck"), type.ends_with("_vd"),
                          settings.get("use_pre_activation", false)};
  if (type !=
      fmt::format("{}_block{}", style.isBottleneck ? "bottleneck" : "basic", style.poolsShortcuts ? "_vd" : "")) {
    fail<ValueError>("there is no block_type {}", quote(type));
  }
  const auto filters = settings.get<std::vector<int>>("stackwise_num_filters");
  const auto blocks = settings.get<std::vector<std::uint16_t>>("stackwise_num_blocks");
  const auto strides = settings.get<std::vector<int>>("stackwise_num_strides");
  if (filters.size() != blocks.size() || filters.size() != strides.size())
    throw ValueError("the stackwise options need one length");
  if (std::accumulate(blocks.begin(), blocks.end(), std::int64_t{0}) > mostHubBlocks) {
    fail<ValueError>("it is limited to {} blocks", mostHubBlocks);
  }

  const Symbol images = settings.onlyInput({Shape{None} + settings.get("image_shape", Shape{None, None, 3})}, "images");
  Symbol x = resNetStem(images, style.activatesFirst, settings);
  for (std::size_t stack = 0; stack < filters.size(); ++stack) {
    for (int block = 0; block < blocks[stack]; ++block) {
      const bool projects = block == 0 && (stack > 0 || type != "basic_block");
      x = residualBlock(x, filters[stack], block == 0 ? strides[stack] : 1, projects, style,
                        fmt::format("stack{}_block{}", stack, block));
    }
  }
  return {images, style.activatesFirst ? activated(x, "post") : x};
}

Symbol resNetHead(const Model& /*backbone*/, const Symbols& features, HubSettings& settings) {
  const auto pooling = settings.get<std::string>("pooling", "avg");
  if (pooling != "avg" && pooling != "max") fail<ValueError>("there is no pooling {}", quote(pooling));
  const Symbol pooled = pooling == "avg" ? GlobalAveragePooling2D({.name = "pooler"})(features[0])
                                         : GlobalMaxPooling2D({.name = "pooler"})(features[0]);
  return classScores(pooled, 0, "glorot_uniform", "predictions", settings);
}

}  // namespace

HubFamily resNetFamily() {
  return {"ResNet", "ImageClassifier", resNetBackbone, resNetHead, nullptr, "ImageClassifier"};
}

}  // namespace lamina::detail
