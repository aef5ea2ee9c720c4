#include <lamina/core/ops.hpp>
#include <lamina/layers/attention.hpp>
#include <lamina/layers/convolution.hpp>
#include <lamina/layers/core.hpp>
#include <lamina/layers/embedding.hpp>
#include <lamina/layers/hub/vit.hpp>
#include <lamina/layers/normalization.hpp>
#include <lamina/layers/regularization.hpp>

#include "engine/checks.hpp"
#include "engine/fields.hpp"
#include "hub/parts.hpp"
#include "layers/evaluation.hpp"
#include "layers/naming.hpp"

namespace lamina::hub {

using namespace detail;

namespace {

Sizes heightAndWidth(const Sizes& sizes, std::string_view option) {
  const std::vector<int>& given = sizes.values();
  if (given.empty() || given.size() > 2) fail<ValueError>("{} is a height and a width, but got {}", option, given);
  return {checkPositive(given.front(), option), checkPositive(given.back(), option)};
}

std::string partOfBlock(int block, std::string_view name) {
  return fmt::format("encoder_layers/{}/{}", numberedName("vi_t_encoder_block", block), name);
}

}  // namespace

ViTPatchingAndEmbedding::ViTPatchingAndEmbedding(const Sizes& imageSize, const Sizes& patchSize, int hiddenDim,
                                                 const ViTPatchingAndEmbeddingOptions& options)
    : LayerOf(options.name, options.trainable),
      imageSize_(imageSize),
      patchSize_(patchSize),
      hiddenDim_(hiddenDim),
      options_(options) {
  validate();
}

void ViTPatchingAndEmbedding::describe(Fields& fields) {
  fields.required("image_size", imageSize_);
  fields.required("patch_size", patchSize_);
  fields.required("hidden_dim", hiddenDim_);
  fields("num_channels", options_.numChannels);
  fields("use_class_token", options_.useClassToken);
  fields("use_patch_bias", options_.usePatchBias);
  validate();
}

void ViTPatchingAndEmbedding::validate() {
  imageSize_ = heightAndWidth(imageSize_, "image_size");
  patchSize_ = heightAndWidth(patchSize_, "patch_size");
  checkPositive(hiddenDim_, "hidden_dim");
}

Shape ViTPatchingAndEmbedding::grid() const {
  return {imageSize_.values()[0] / patchSize_.values()[0], imageSize_.values()[1] / patchSize_.values()[1]};
}

void ViTPatchingAndEmbedding::checkInput(const Shape& input) const { checkRank(input, 4); }

void ViTPatchingAndEmbedding::addWeights(const Shape& /*input*/, Builder& builder) const {
  if (options_.useClassToken) builder.addWeight("class_token", {1, 1, hiddenDim_}, {.initializer = "random_normal"});
  builder.addLayer("patch_embedding",
                   Conv2D(hiddenDim_, patchSize_,
                          {.strides = patchSize_, .useBias = options_.usePatchBias, .name = "patch_embedding"}));
  const ConfigValue positions = grid().product() + (options_.useClassToken ? 1 : 0);
  builder.addLayer("position_embedding",
                   Embedding(positions.as<int>(), hiddenDim_,
                             {.embeddingsInitializer = initializers::RandomNormal({.stddev = 0.02F}),
                              .name = "position_embedding"}));
}

Tensor ViTPatchingAndEmbedding::transform(const Tensor& x, Context& context) const {
  const Tensor patches = callPart(context, "patch_embedding", x);
  if (!patches.shape().slice(1, 3).isCompatibleWith(grid())) {
    fail<ShapeError>("expected images of {} pixels, but got the shape {}", imageSize_.values(), x.shape());
  }
  Tensor steps = ops::reshape(patches, {x.shape()[0], grid().product(), hiddenDim_});
  if (options_.useClassToken) {
    steps = ops::concatenate({ops::broadcastTo(context.weight("class_token"), steps.shape().with(1, 1)), steps}, 1);
  }
  optionsAmong(context, {});
  return steps + callPart(context, "position_embedding", positionsOf(steps.shape()[1], context));
}

ViTEncoder::ViTEncoder(int numLayers, int numHeads, int hiddenDim, int mlpDim, const ViTEncoderOptions& options)
    : LayerOf(options.name, options.trainable),
      layers_(numLayers),
      heads_(numHeads),
      hiddenDim_(hiddenDim),
      mlpDim_(mlpDim),
      options_(options) {
  validate();
}

void ViTEncoder::describe(Fields& fields) {
  fields.required("num_layers", layers_);
  fields.required("num_heads", heads_);
  fields.required("hidden_dim", hiddenDim_);
  fields.required("mlp_dim", mlpDim_);
  fields("use_mha_bias", options_.useMhaBias);
  fields("use_mlp_bias", options_.useMlpBias);
  fields("dropout_rate", options_.dropoutRate);
  fields("attention_dropout", options_.attentionDropout);
  fields("layer_norm_epsilon", options_.layerNormEpsilon);
  validate();
}

void ViTEncoder::validate() const {
  if (checkPositive(layers_, "num_layers") > mostHubBlocks) {
    fail<ValueError>("num_layers is limited to {}, but got {}", mostHubBlocks, layers_);
  }
  checkPositive(heads_, "num_heads");
  checkPositive(hiddenDim_, "hidden_dim");
  checkPositive(mlpDim_, "mlp_dim");
}

void ViTEncoder::checkInput(const Shape& input) const {
  checkRank(input, 3);
  checkSize(input, -1, hiddenDim_);
}

void ViTEncoder::addWeights(const Shape& /*input*/, Builder& builder) const {
  const auto normalization = [&](const char* name) {
    return LayerNormalization({.epsilon = options_.layerNormEpsilon, .name = name});
  };
  const auto dense = [&](int units, const char* activation, const char* name) {
    return Dense(units, {.activation = activation,
                         .useBias = options_.useMlpBias,
                         .biasInitializer = initializers::RandomNormal({.stddev = 1e-6F}),
                         .name = name});
  };
  for (int block = 0; block < layers_; ++block) {
    builder.addLayer(partOfBlock(block, "layer_norm_1"), normalization("ln_1"));
    builder.addLayer(
        partOfBlock(block, "mha"),
        MultiHeadAttention(heads_, featuresPerHead(hiddenDim_, heads_),
                           {.dropout = options_.attentionDropout, .useBias = options_.useMhaBias, .name = "mha"}));
    builder.addLayer(partOfBlock(block, "layer_norm_2"), normalization("ln_2"));
    builder.addLayer(partOfBlock(block, "mlp/dense_1"), dense(mlpDim_, "gelu", "dense_1"));
    builder.addLayer(partOfBlock(block, "mlp/dense_2"), dense(hiddenDim_, "linear", "dense_2"));
  }
  builder.addLayer("dropout", Dropout(options_.dropoutRate, {.name = "dropout"}));
  builder.addLayer("layer_norm", normalization("ln"));
}

Tensor ViTEncoder::transform(const Tensor& x, Context& context) const {
  const auto dropped = [&](const Tensor& values) { return callPart(context, "dropout", values); };
  Tensor stream = dropped(x);
  for (int block = 0; block < layers_; ++block) {
    const auto part = [&](const char* name, const Tensor& input) {
      return callPart(context, partOfBlock(block, name), input);
    };
    const Tensor normalized = part("layer_norm_1", stream);
    stream = dropped(context.invoke(context.layer(partOfBlock(block, "mha")), {normalized, normalized})[0]) + stream;
    stream = stream + dropped(part("mlp/dense_2", dropped(part("mlp/dense_1", part("layer_norm_2", stream)))));
  }
  return callPart(context, "layer_norm", stream);
}

}  // namespace lamina::hub
