// What KerasHub's models can do beside all that any model can. `loadModel` opens them.
#pragma once

#include <lamina/models/model.hpp>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina::hub {

/// The part of a task that was pretrained, or the model itself if it is a backbone. Throws ValueError for any other.
Model backboneOf(const Model& model);

/// Freezes the backbone, and gives LoRA to the projections of its queries and its values. A task's head stays as it is.
void enableLora(Model& model, int rank, const LoraOptions& options = {});

/// The ids that a task's tokenizer gives, without a start or an end.
std::vector<std::int32_t> tokenize(const Model& task, std::string_view text);

/// How the next token is chosen.
enum class Sampler : std::uint8_t {
  Greedy,  ///< The likeliest
  TopK,    ///< At random among the `k` likeliest
  TopP     ///< The same among the fewest that are together likelier than `p`
};

/// Its views last until the callback returns.
struct GeneratedToken {
  std::size_t prompt = 0;  ///< Its place among the prompts
  std::int32_t id = 0;
  std::string_view added{};  ///< Whole characters, so it is empty while a token has only begun one
  std::string_view text{};   ///< The result so far, which ends with those
};

struct GenerateOptions {
  std::optional<int> maxLength{};  ///< In tokens, with the prompt's. By default, the preprocessor's sequence length
  Sampler sampler = Sampler::TopK;
  float temperature = 1;
  std::optional<int> k{};  ///< By default 5, or for TopP no limit
  float p = 0.1F;
  std::optional<std::int64_t> seed{};  ///< By default it is drawn from the generator of `setRandomSeed`
  std::optional<std::vector<std::int32_t>> stopTokenIds{};  ///< By default, the tokenizer's ends
  bool stripPrompt = false;
  /// Called for each new token. If it gives false, all the texts end there.
  std::function<bool(const GeneratedToken&)> onToken{};
  int threads = 0;  ///< 0 means one for each core
  DeviceType device = DeviceType::Cpu;
  ComputePrecision precision = ComputePrecision::Float32;  ///< Int8 rounds only the weights, and needs no calibration
};

/// Has a causal language model go on from each prompt, until a stop token or `maxLength`. Many threads may call this at
/// once. Throws ValueError for a prompt that is not UTF-8, or that leaves no room for a token.
std::vector<std::string> generate(const Model& model, const std::vector<std::string>& prompts,
                                  const GenerateOptions& options = {});
std::vector<std::string> generate(const Model& model, std::initializer_list<std::string> prompts,
                                  const GenerateOptions& options = {});
std::string generate(const Model& model, std::string_view prompt, const GenerateOptions& options = {});

}  // namespace lamina::hub
LAMINA_END_PUBLIC
