#include "hub/families.hpp"

namespace lamina::detail {
namespace {

HubWiring distilBertBackbone(HubSettings& settings) {
  return plainEncoder("token_and_position_embedding", 1e-12F, settings);
}

Symbol distilBertHead(const Model& /*backbone*/, const Symbols& features, HubSettings& settings) {
  const int hidden = settings.get("hidden_dim", static_cast<int>(features[0].shape().back().value()));
  const Dense pooler(hidden, {.activation = "relu", .kernelInitializer = bertInitializer(), .name = "pooled_dense"});
  return classScores(pooler(firstStep(features[0])), 0.2F, bertInitializer(), "logits", settings);
}

}  // namespace

HubFamily distilBertFamily() {
  return {"DistilBert", "TextClassifier", distilBertBackbone, distilBertHead, bertTokens, "DistilBertClassifier"};
}

}  // namespace lamina::detail
