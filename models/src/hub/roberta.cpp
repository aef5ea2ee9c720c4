#include "hub/families.hpp"

namespace lamina::detail {
namespace {

HubWiring robertaBackbone(HubSettings& settings) { return plainEncoder("embeddings", 1e-5F, settings); }

Symbol robertaHead(const Model& /*backbone*/, const Symbols& features, HubSettings& settings) {
  const int hidden = settings.get("hidden_dim", static_cast<int>(features[0].shape().back().value()));
  const Symbol first = Dropout(settings.get("dropout", 0.0F), {.name = "pooled_dropout"})(firstStep(features[0]));
  return classScores(Dense(hidden, {.activation = "tanh", .name = "pooled_dense"})(first), 0, bertInitializer(),
                     "logits", settings);
}

HubTokens robertaTokens(HubSettings& /*tokenizer*/) {
  return {
      .isBytePair = true, .start = "<s>", .ends = {"</s>"}, .padding = "<pad>", .others = {"<mask>"}, .separators = 2};
}

}  // namespace

HubFamily robertaFamily() {
  return {"Roberta", "TextClassifier", robertaBackbone, robertaHead, robertaTokens, "RobertaClassifier"};
}

}  // namespace lamina::detail
