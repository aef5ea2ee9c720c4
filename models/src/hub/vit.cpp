#include "core/fail.hpp"
#include "hub/families.hpp"

namespace lamina::detail {
namespace {

HubWiring vitBackbone(HubSettings& settings) {
  const auto image = settings.get<std::vector<int>>("image_shape");
  if (image.size() != 3) fail<ValueError>("image_shape is a height, a width and channels, but got {}", image);
  const auto patch = settings.get<ConfigValue>("patch_size");
  const int hidden = settings.get<int>("hidden_dim");
  const hub::ViTPatchingAndEmbedding patches(
      {image[0], image[1]}, patch.isList() ? Sizes(patch.as<std::vector<int>>()) : Sizes(patch.as<int>()), hidden,
      {.numChannels = image[2],
       .useClassToken = settings.get("use_class_token", true),
       .usePatchBias = settings.get("use_patch_bias", true),
       .name = "vit_patching_and_embedding"});
  const hub::ViTEncoder encoder(settings.blocks("num_layers"), settings.get<int>("num_heads"), hidden,
                                settings.get<int>("mlp_dim"),
                                {.useMhaBias = settings.get("use_mha_bias", true),
                                 .useMlpBias = settings.get("use_mlp_bias", true),
                                 .dropoutRate = settings.get("dropout_rate", 0.0F),
                                 .attentionDropout = settings.get("attention_dropout", 0.0F),
                                 .layerNormEpsilon = settings.get("layer_norm_epsilon", 1e-6F),
                                 .name = "vit_encoder"});
  const Symbol images = settings.onlyInput({{None, image[0], image[1], image[2]}}, "images");
  return {images, encoder(patches(images))};
}

Symbol vitHead(const Model& /*backbone*/, const Symbols& features, HubSettings& settings) {
  const auto pooling = settings.get<std::string>("pooling", "token");
  Symbol x = features[0];
  if (pooling == "token") x = firstStep(x);
  if (pooling == "gap") x = GlobalAveragePooling1D({.name = "pooler"})(x);
  if (const int units = settings.get("intermediate_dim", 0); units != 0) {
    x = Dense(units, {.activation = "tanh", .name = "pre_logits"})(x);
  }
  return classScores(x, 0, "glorot_uniform", "predictions", settings);
}

}  // namespace

HubFamily vitFamily() { return {"ViT", "ImageClassifier", vitBackbone, vitHead}; }

}  // namespace lamina::detail
