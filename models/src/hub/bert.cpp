#include "hub/families.hpp"

namespace lamina::detail {
namespace {

HubWiring bertBackbone(HubSettings& settings) {
  const Symbol ids = settings.sequenceInput("token_ids");
  const Symbol segmentIds = settings.sequenceInput("segment_ids");
  const Symbol mask = settings.sequenceInput("padding_mask");
  const int hidden = settings.get<int>("hidden_dim");
  const Initializer initializer = bertInitializer();

  const Symbol tokens = ReversibleEmbedding(settings.get<int>("vocabulary_size"), hidden,
                                            {.embeddingsInitializer = initializer, .name = "token_embedding"})(ids);
  const Symbol positions = hub::PositionEmbedding(settings.get("max_sequence_length", 512),
                                                  {.initializer = initializer, .name = "position_embedding"})(tokens);
  const Symbol segments = Embedding(settings.get("num_segments", 2), hidden,
                                    {.embeddingsInitializer = initializer, .name = "segment_embedding"})(segmentIds);
  const Symbol sum = Add({.name = "embeddings_add"})({tokens, positions, segments});
  const Symbol sequence = encoderStack(sum, mask, "gelu_approximate", 1e-12F, settings);
  const Symbol pooled = Dense(
      hidden, {.activation = "tanh", .kernelInitializer = initializer, .name = "pooled_dense"})(firstStep(sequence));
  return {NamedSymbols{{"token_ids", ids}, {"segment_ids", segmentIds}, {"padding_mask", mask}},
          NamedSymbols{{"pooled_output", pooled}, {"sequence_output", sequence}}};
}

Symbol bertHead(const Model& /*backbone*/, const Symbols& features, HubSettings& settings) {
  return classScores(features[0], 0.1F, bertInitializer(), "logits", settings);
}

}  // namespace

Initializer bertInitializer() { return initializers::TruncatedNormal({.stddev = 0.02F}); }

HubTokens bertTokens(HubSettings& /*tokenizer*/) {
  return {.start = "[CLS]", .ends = {"[SEP]"}, .padding = "[PAD]", .others = {"[MASK]"}};
}

HubFamily bertFamily() { return {"Bert", "TextClassifier", bertBackbone, bertHead, bertTokens, "BertClassifier"}; }

}  // namespace lamina::detail
