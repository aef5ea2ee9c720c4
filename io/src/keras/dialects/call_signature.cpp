#include "keras/dialects/call_signature.hpp"

#include "layers/operation.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/recurrent.hpp>

#include <algorithm>

namespace lamina::detail {

bool isRecurrent(const Layer& layer) { return is<Recurrent>(layer) || is<Bidirectional>(layer); }

CallSignature signatureOf(const Layer& layer) {
  const std::string kind = layer.className();
  if (is<HeadedAttention>(layer)) {
    return {{"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask"}, 3};
  }
  if (isRecurrent(layer)) return {{"sequences", "initial_state", "mask", "training"}};
  if (is<Cell>(layer)) return {{"inputs", "states", "training"}, 2};
  if (kind == "CategoryEncoding") return {{"inputs", "count_weights"}, 2};
  if (kind == "Softmax" || kind == "GlobalAveragePooling1D" || is<SingleHeadAttention>(layer)) {
    return {{"inputs", "mask", "training"}};
  }
  const bool modeComesFirst = !is<BuiltInLayer>(layer)
                                  ? kind == "Functional" || kind == "Sequential"
                                  : kind == "BatchNormalization" || kind == "TimeDistributed" || kind == "Pipeline";
  if (modeComesFirst) return {{"inputs", "training", "mask"}};
  return {{"inputs"}};
}

bool takesMask(const Layer& layer) {
  return (!is<BuiltInLayer>(layer) && !is<Operation>(layer)) ||
         std::ranges::count(signatureOf(layer).names, "mask") != 0;
}

}  // namespace lamina::detail
