#include "core/fail.hpp"
#include "hub/families.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

HubWiring llama3Backbone(HubSettings& settings) {
  const Symbol ids = settings.sequenceInput("token_ids");
  const Symbol mask = settings.sequenceInput("padding_mask");
  const auto optional = [&](std::string_view key) { return settings.get<std::optional<double>>(key, {}); };
  const int intermediate = settings.get<int>("intermediate_dim");
  const int queryHeads = settings.get<int>("num_query_heads");
  const int keyHeads = settings.get<int>("num_key_value_heads");
  hub::LlamaTransformerDecoderOptions options{
      .ropeMaxWavelength = settings.get("rope_max_wavelength", 10000.0),
      .ropePositionScalingFactor = settings.get("rope_position_scaling_factor", 1.0),
      .ropeFrequencyAdjustmentFactor = optional("rope_frequency_adjustment_factor"),
      .ropeLowFreqFactor = optional("rope_low_freq_factor"),
      .ropeHighFreqFactor = optional("rope_high_freq_factor"),
      .ropePretrainingSequenceLength = optional("rope_pretraining_sequence_length"),
      .layerNormEpsilon = settings.get("layer_norm_epsilon", 1e-6F),
      .kernelInitializer = initializers::RandomNormal({.stddev = 0.02F}),
      .dropout = settings.get("dropout", 0.0F)};

  Symbol x = ReversibleEmbedding(settings.get<int>("vocabulary_size"), settings.get<int>("hidden_dim"),
                                 {.tieWeights = settings.get("tie_word_embeddings", false),
                                  .embeddingsInitializer = initializers::RandomNormal({.stddev = 0.01F}),
                                  .name = "token_embedding"})(ids);
  for (int index = 0; index < settings.blocks("num_layers"); ++index) {
    options.name = transformerName(index);
    x = hub::LlamaTransformerDecoder(intermediate, queryHeads, keyHeads, options)(x, {.paddingMask = mask});
  }
  return {NamedSymbols{{"token_ids", ids}, {"padding_mask", mask}},
          hub::LlamaLayerNorm({.epsilon = options.layerNormEpsilon, .name = "sequence_output_layernorm"})(x)};
}

/// KerasHub saves all the special tokens, but not which of them start and end a text.
HubTokens llama3Tokens(HubSettings& tokenizer) {
  HubTokens tokens;
  tokens.isBytePair = true;
  tokens.others =
      tokenizer.get<std::vector<std::string>>("unsplittable_tokens", {"<|start_header_id|>", "<|end_header_id|>"});
  const bool isChatMl = std::ranges::count(tokens.others, "<|im_start|>") != 0 &&
                        std::ranges::count(tokens.others, "<|begin_of_text|>") == 0;
  tokens.start = tokenizer.get<std::string>("bos_token", isChatMl ? "<|im_start|>" : "<|begin_of_text|>");
  tokens.ends = {tokenizer.get<std::string>("eos_token", isChatMl ? "<|im_end|>" : "<|end_of_text|>")};
  if (tokens.ends[0] == "<|end_of_text|>") tokens.ends.emplace_back("<|eot_id|>");
  if (isChatMl && !(tokenizer.options().contains("bos_token") && tokenizer.options().contains("eos_token"))) {
    tokens.caveat =
        fmt::format("its file does not say which tokens start and end a text, so they are taken to be {} and {}",
                    quote(tokens.start), quote(tokens.ends[0]));
  }
  return tokens;
}

}  // namespace

HubFamily llama3Family() { return {"Llama3", "CausalLM", llama3Backbone, tokenScores, llama3Tokens}; }

}  // namespace lamina::detail
