#include "keras/dialects/call_signature.hpp"

#include "layers/operation.hpp"
#include "layers/registry.hpp"

#include <lamina/layers/attention.hpp>
#include <lamina/layers/hub/llama.hpp>
#include <lamina/layers/hub/transformer.hpp>
#include <lamina/layers/recurrent.hpp>
#include <lamina/models/model.hpp>

#include <algorithm>

namespace lamina::detail {

bool isRecurrent(const Layer& layer) { return is<Recurrent>(layer) || is<Bidirectional>(layer); }

CallSignature signatureOf(const Layer& layer) {
  const std::string kind = layer.className();
  if (is<HeadedAttention>(layer)) {
    return {{"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask"}, 3};
  }
  if (isRecurrent(layer)) return {{"sequences", "initial_state", "mask", "training"}};
  if (is<hub::TransformerEncoder>(layer))
    return {{"inputs", "padding_mask", "attention_mask", "training", "return_attention_scores"}};
  if (is<hub::TransformerDecoder>(layer)) {
    return {{"decoder_sequence", "encoder_sequence", "decoder_padding_mask", "decoder_attention_mask",
             "encoder_padding_mask", "encoder_attention_mask"},
            2};
  }
  if (is<hub::LlamaTransformerDecoder>(layer))
    return {{"decoder_sequence", "decoder_padding_mask", "decoder_attention_mask"}};
  if (isHubLayer(layer)) return {{"inputs", "start_index"}};
  if (is<Cell>(layer)) return {{"inputs", "states", "training"}, 2};
  if (kind == "CategoryEncoding") return {{"inputs", "count_weights"}, 2};
  if (kind == "Softmax" || kind == "GlobalAveragePooling1D" || is<SingleHeadAttention>(layer)) {
    return {{"inputs", "mask", "training"}};
  }
  const bool modeComesFirst = !is<BuiltInLayer>(layer)
                                  ? is<Model>(layer)
                                  : kind == "BatchNormalization" || kind == "TimeDistributed" || kind == "Pipeline";
  if (modeComesFirst) return {{"inputs", "training", "mask"}};
  return {{"inputs"}};
}

bool isHubDecoder(const Layer& layer) {
  return is<hub::TransformerDecoder>(layer) || is<hub::LlamaTransformerDecoder>(layer);
}

bool keras3ClearsInputMasks(const Layer& layer) {
  return is<MultiHeadAttention>(layer) ||
         (is<hub::TransformerEncoder>(layer) && !layer.config().get<bool>("normalize_first"));
}

bool takesMask(const Layer& layer) {
  return (!is<BuiltInLayer>(layer) && !is<Operation>(layer)) ||
         std::ranges::count(signatureOf(layer).names, "mask") != 0;
}

}  // namespace lamina::detail
