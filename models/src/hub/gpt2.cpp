#include "hub/families.hpp"

namespace lamina::detail {
namespace {

HubWiring gpt2Backbone(HubSettings& settings) {
  const Symbol ids = settings.sequenceInput("token_ids");
  const Symbol mask = settings.sequenceInput("padding_mask");
  const float dropout = settings.get("dropout", 0.1F);
  const int heads = settings.get<int>("num_heads");
  const int intermediate = settings.get<int>("intermediate_dim");
  const Initializer initializer = initializers::RandomNormal({.stddev = 0.02F});

  const Symbol tokens = ReversibleEmbedding(
      settings.get<int>("vocabulary_size"), settings.get<int>("hidden_dim"),
      {.embeddingsInitializer = initializers::RandomNormal({.stddev = 0.01F}), .name = "token_embedding"})(ids);
  const Symbol positions = hub::PositionEmbedding(settings.get("max_sequence_length", 1024),
                                                  {.initializer = initializer, .name = "position_embedding"})(tokens);
  Symbol x = Dropout(dropout, {.name = "embeddings_dropout"})(Add({.name = "embeddings_add"})({tokens, positions}));
  for (int index = 0; index < settings.blocks("num_layers"); ++index) {
    x = hub::TransformerDecoder(intermediate, heads,
                                {.dropout = dropout,
                                 .activation = "gelu_approximate",
                                 .kernelInitializer = initializer,
                                 .normalizeFirst = true,
                                 .name = transformerName(index)})(x, {.paddingMask = mask});
  }
  return {NamedSymbols{{"token_ids", ids}, {"padding_mask", mask}},
          LayerNormalization({.epsilon = 1e-5F, .name = "layer_norm"})(x)};
}

HubTokens gpt2Tokens(HubSettings& /*tokenizer*/) {
  return {.isBytePair = true, .start = "<|endoftext|>", .ends = {"<|endoftext|>"}};
}

}  // namespace

HubFamily gpt2Family() { return {"GPT2", "CausalLM", gpt2Backbone, tokenScores, gpt2Tokens}; }

}  // namespace lamina::detail
