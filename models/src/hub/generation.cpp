#include "core/fail.hpp"
#include "core/random.hpp"
#include "hub/decoder.hpp"
#include "hub/token_picker.hpp"
#include "models/hub_origin.hpp"

#include <algorithm>

namespace lamina::hub {

using namespace detail;

namespace {

/// One prompt, and what has followed it.
struct Continuation {
  TokenIds ids;
  std::mt19937_64 random;
  std::string text{};
  std::string pending{};  ///< The start of a character
  bool isDone = false;
};

const TextPreprocessor& languageOf(const Model& model) {
  const TextPreprocessor* preprocessor = causalPreprocessorOf(model);
  if (preprocessor == nullptr) {
    fail<ValueError>("the model {} is not one of KerasHub's causal language models with a preprocessor",
                     quote(model.name()));
  }
  return *preprocessor;
}

class Generation {
 public:
  Generation(const Model& model, const GenerateOptions& options)
      : model_(&model),
        options_(&options),
        preprocessor_(&languageOf(model)),
        origin_(hubOriginOf(model)),
        length_(options.maxLength.value_or(preprocessor_->packing().length)),
        picker_(options, model.output().shape().back().value()),
        seed_(options.seed ? static_cast<std::uint64_t>(*options.seed) : nextSeed()) {
    const auto sizes = hubOriginOf(backboneOf(model))->object.get<Config>("config");
    if (const int most = sizes.get("max_sequence_length", length_); length_ > most) {
      fail<ValueError>("the model has {} positions, so it cannot give {} tokens", most, length_);
    }
  }

  std::vector<std::string> run(const std::vector<std::string>& prompts) {
    std::int64_t longest = 1;
    for (const std::string& prompt : prompts) longest = std::max(longest, std::ssize(start(prompt).ids));
    if (texts_.empty()) return {};
    Decoder decoder(*model_, std::ssize(texts_), length_, longest, *options_);
    readPrompts(decoder.reader(), longest);
    while (!std::ranges::all_of(texts_, &Continuation::isDone)) addTokens(decoder);
    std::vector<std::string> results;
    for (Continuation& each : texts_) {
      moveCharacters(each.pending, each.text, true);
      results.push_back(each.text);
    }
    return results;
  }

 private:
  const Continuation& start(std::string_view prompt) {
    std::seed_seq seeds{seed_ >> 32U, seed_, std::uint64_t{texts_.size()}};
    Continuation& begun = texts_.emplace_back(
        Continuation{{preprocessor_->subwords().idOf(origin_->startToken)}, std::mt19937_64(seeds)});
    const TokenIds ids = preprocessor_->subwords().encode(prompt);
    if (std::ssize(ids) + 1 >= length_) {
      fail<ValueError>("the prompt {} has {} with its start, which leaves no room within a length of {}", quote(prompt),
                       countOf(ids.size() + 1, "token"), length_);
    }
    constexpr std::size_t mostPerByte = 3;  // for one that is no character
    const std::size_t longestToken = preprocessor_->subwords().longestToken();
    begun.ids.reserve(length_);
    begun.text.reserve(length_ * longestToken * mostPerByte);
    begun.pending.reserve(longestToken + mostPerByte);
    for (const std::int32_t id : ids) append(begun, id);
    if (options_->stripPrompt) begun.text.clear();
    return begun;
  }

  void append(Continuation& to, std::int32_t id) const {
    to.ids.push_back(id);
    if (std::ranges::count(origin_->specialIds, id) != 0) return;
    to.pending += preprocessor_->subwords().bytesOf(id);
    moveCharacters(to.pending, to.text, false);
  }

  /// What it leaves past the end of a prompt is never seen, since a later step first takes its place.
  void readPrompts(Decoder::Stage& reader, std::int64_t longest) const {
    for (std::int64_t first = 0; first < longest - 1; first += reader.steps()) {
      for (std::int64_t text = 0; text < std::ssize(texts_); ++text) {
        const TokenIds& ids = texts_[text].ids;
        for (std::int64_t at = first; at < first + reader.steps(); ++at) {
          reader.set(text, at - first, at < std::ssize(ids) ? ids[at] : 0, std::min<std::int64_t>(at, length_ - 1));
        }
      }
      reader.run();
    }
  }

  void addTokens(Decoder& decoder) {
    for (std::int64_t text = 0; const Continuation& each : texts_) {
      decoder.scorer().set(text++, 0, each.ids.back(), std::ssize(each.ids) - 1);
    }
    decoder.scorer().run();
    const TokenIds& stops = options_->stopTokenIds ? *options_->stopTokenIds : origin_->stopIds;
    for (std::size_t index = 0; index < texts_.size(); ++index) {
      Continuation& each = texts_[index];
      if (each.isDone) continue;
      const std::int32_t id = picker_.pick(decoder.scoresOf(static_cast<std::int64_t>(index)), each.random);
      const std::size_t before = each.text.size();
      append(each, id);
      each.isDone = std::ssize(each.ids) == length_ || std::ranges::count(stops, id) != 0;
      if (each.isDone) moveCharacters(each.pending, each.text, true);
      if (options_->onToken && !options_->onToken({index, id, std::string_view(each.text).substr(before), each.text})) {
        for (Continuation& any : texts_) any.isDone = true;
      }
    }
  }

  const Model* model_;
  const GenerateOptions* options_;
  const TextPreprocessor* preprocessor_;
  const HubOrigin* origin_;
  int length_;
  TokenPicker picker_;
  std::uint64_t seed_;
  std::vector<Continuation> texts_;
};

}  // namespace

std::vector<std::string> generate(const Model& model, const std::vector<std::string>& prompts,
                                  const GenerateOptions& options) {
  return Generation(model, options).run(prompts);
}

std::vector<std::string> generate(const Model& model, std::initializer_list<std::string> prompts,
                                  const GenerateOptions& options) {
  return Generation(model, options).run(prompts);
}

std::string generate(const Model& model, std::string_view prompt, const GenerateOptions& options) {
  return Generation(model, options).run({std::string(prompt)})[0];
}

}  // namespace lamina::hub
