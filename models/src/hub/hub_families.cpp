#include <lamina/core/ops/indexing.hpp>

#include "core/fail.hpp"
#include "hub/families.hpp"
#include "layers/registry.hpp"

namespace lamina::detail {

std::span<const HubFamily> hubFamilies() {
  static const std::vector<HubFamily> families{bertFamily(),   distilBertFamily(), robertaFamily(), gpt2Family(),
                                               llama3Family(), vitFamily(),        resNetFamily()};
  return families;
}

int HubSettings::blocks(std::string_view key) {
  const int count = get<int>(key);
  if (count < 0 || count > mostHubBlocks)
    fail<ValueError>("{} is limited to {}, but got {}", key, mostHubBlocks, count);
  return count;
}

std::string transformerName(int index) { return fmt::format("transformer_layer_{}", index); }

Symbol encoderStack(Symbol x, const Symbol& paddingMask, const char* activation, float epsilon, HubSettings& settings) {
  const float dropout = settings.get("dropout", 0.1F);
  const int heads = settings.get<int>("num_heads");
  const int intermediate = settings.get<int>("intermediate_dim");
  x = LayerNormalization({.epsilon = epsilon, .name = "embeddings_layer_norm"})(x);
  x = Dropout(dropout, {.name = "embeddings_dropout"})(x);
  for (int index = 0; index < settings.blocks("num_layers"); ++index) {
    x = hub::TransformerEncoder(intermediate, heads,
                                {.dropout = dropout,
                                 .activation = activation,
                                 .layerNormEpsilon = epsilon,
                                 .kernelInitializer = bertInitializer(),
                                 .name = transformerName(index)})(x, {.paddingMask = paddingMask});
  }
  return x;
}

HubWiring plainEncoder(const std::string& embeddingName, float epsilon, HubSettings& settings) {
  const Symbol ids = settings.sequenceInput("token_ids");
  const Symbol mask = settings.sequenceInput("padding_mask");
  const hub::TokenAndPositionEmbedding embedding(
      settings.get<int>("vocabulary_size"), settings.get("max_sequence_length", 512), settings.get<int>("hidden_dim"),
      {.embeddingsInitializer = bertInitializer(), .name = embeddingName});
  return {NamedSymbols{{"token_ids", ids}, {"padding_mask", mask}},
          encoderStack(embedding(ids), mask, "gelu", epsilon, settings)};
}

Symbol firstStep(const Symbol& x) {
  const auto first = [](const Tensor& steps) { return ops::take(steps, Tensor::of<std::int32_t>({}, {0}), 1); };
  return Lambda(first, {.name = "first_step"})(x);
}

Symbol classScores(const Symbol& x, float usualDropout, const Initializer& initializer, const std::string& name,
                   HubSettings& settings) {
  const Dense scores(settings.get<int>("num_classes"),
                     {.activation = settings.activation(), .kernelInitializer = initializer, .name = name});
  return scores(Dropout(settings.get("dropout", usualDropout), {.name = "output_dropout"})(x));
}

Symbol tokenScores(const Model& backbone, const Symbols& features, HubSettings& /*settings*/) {
  return backbone.layer("token_embedding")(features[0], {.reverse = true});
}

}  // namespace lamina::detail
