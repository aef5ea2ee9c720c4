#include "layers/vocabulary.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <unordered_set>

namespace lamina::detail {
namespace {

bool startsWithReserved(const std::vector<std::string>& tokens, const ReservedIds& reserved) {
  if (std::ssize(tokens) < reserved.count()) return false;
  if (reserved.firstUnknown() == 1 && tokens[0] != reserved.maskToken) return false;
  return std::all_of(tokens.begin() + reserved.firstUnknown(), tokens.begin() + reserved.count(),
                     [&](const std::string& token) { return token == reserved.unknownToken; });
}

void validate(const Vocabulary::Settings& settings) {
  if (settings.maxTokens.value_or(2) < 2) throw ValueError("max_tokens must be at least 2");
  if (settings.padToMaxTokens && !settings.maxTokens) throw ValueError("pad_to_max_tokens needs max_tokens");
  constexpr std::int64_t mostUnknown = 1 << 20;
  if (settings.reserved.unknownCount < 0 || settings.reserved.unknownCount > mostUnknown) {
    fail<ValueError>("num_oov_indices must be from 0 to {}", mostUnknown);
  }
  if (settings.invert && settings.mode != OutputMode::Int) throw ValueError("invert needs the output mode int");
}

}  // namespace

std::int64_t parseIntegerToken(std::string_view token) {
  std::int64_t number = 0;
  std::from_chars(token.data(), token.data() + token.size(), number);
  if (std::to_string(number) != token) fail<ValueError>("the vocabulary's token {} is not an integer", quote(token));
  return number;
}

Vocabulary* Vocabulary::of(const Layer& layer) {
  const auto* holder = dynamic_cast<const VocabularyLayer*>(&layer);
  return holder != nullptr ? holder->vocabulary_.get() : nullptr;
}

Vocabulary::Vocabulary(Settings settings, std::vector<std::string> tokens, std::vector<float> idfWeights)
    : settings_(std::move(settings)),
      wasGiven_(!tokens.empty()),
      stamp_(std::make_shared<Variable>("vocabulary", Shape{}, WeightOptions{})) {
  settings_.reserved.maskHasId = settings_.mode == OutputMode::Int;
  validate(settings_);
  if (wasGiven_) contents_ = prepare(std::move(tokens), std::move(idfWeights));
}

std::optional<std::int64_t> Vocabulary::size() const {
  const TokenTablePtr table = contents().table;
  return table ? table->size() : settings_.declaredSize;
}

Dim Vocabulary::depth() const {
  if (settings_.padToMaxTokens && settings_.maxTokens) return *settings_.maxTokens;
  if (const std::optional<std::int64_t> known = size()) return *known;
  throw ValueError("the size of its output depends on its vocabulary: give one, adapt it, or pad to max_tokens");
}

Vocabulary::Contents Vocabulary::contents() const {
  const std::scoped_lock lock(mutex_);
  return contents_;
}

Vocabulary::Contents Vocabulary::read(Context& context) const {
  Evaluation& evaluation = Evaluation::of(context);
  evaluation.dependOn(stamp_);
  Contents current = contents();
  if (!current.table && evaluation.computesValues()) throw ValueError("it has no vocabulary: give one, or adapt it");
  return current;
}

Vocabulary::Contents Vocabulary::prepare(std::vector<std::string> tokens, std::vector<float> idfWeights) const {
  const ReservedIds& reserved = settings_.reserved;
  if (idfWeights.size() != (settings_.mode == OutputMode::TfIdf ? tokens.size() : 0)) {
    fail<ValueError>("the output mode tf_idf, and no other, takes a weight for each token, but got {} for {}",
                     countOf(idfWeights.size(), "weight"), countOf(tokens.size(), "token"));
  }
  if (startsWithReserved(tokens, reserved)) {
    tokens.erase(tokens.begin(), tokens.begin() + reserved.count());
  } else if (!idfWeights.empty()) {
    const double mean = std::reduce(idfWeights.begin(), idfWeights.end(), 0.0) / static_cast<double>(idfWeights.size());
    idfWeights.insert(idfWeights.begin(), reserved.count(), static_cast<float>(mean));
  }
  if (settings_.tokenType != DType::String) std::ranges::for_each(tokens, parseIntegerToken);
  auto table = std::make_shared<const TokenTable>(std::move(tokens), reserved);
  if (settings_.maxTokens && table->size() > *settings_.maxTokens) {
    fail<ValueError>("the vocabulary has {} tokens, but max_tokens is {}", table->size(), *settings_.maxTokens);
  }
  if (settings_.mode != OutputMode::Int && !settings_.padToMaxTokens &&
      size().value_or(table->size()) != table->size()) {
    fail<ValueError>("the vocabulary has {} tokens, but the layer's output has {}", table->size(), depth());
  }
  return {std::move(table), std::move(idfWeights)};
}

void Vocabulary::assign(Contents contents) {
  const std::scoped_lock lock(mutex_);
  contents_ = std::move(contents);
  stamp_->touch();
}

void Vocabulary::adapt(const std::vector<std::vector<std::string>>& documents) {
  struct Tally {
    std::int64_t count = 0;
    std::int64_t documents = 0;
  };
  std::unordered_map<std::string_view, Tally> tallies;
  for (const std::vector<std::string>& document : documents) {
    std::unordered_set<std::string_view> seen;
    for (const std::string& token : document) {
      if (token == settings_.reserved.maskToken || token == settings_.reserved.unknownToken) continue;
      ++tallies[token].count;
      tallies[token].documents += seen.insert(token).second ? 1 : 0;
    }
  }
  std::vector<std::string> tokens;
  tokens.reserve(tallies.size());
  for (const auto& entry : tallies) tokens.emplace_back(entry.first);
  // Keras' order: the commonest first, and of those that are equally common the greatest.
  std::ranges::sort(tokens, std::greater(), [&](std::string_view token) {
    return std::tuple(tallies[token].count, settings_.tokenType == DType::String ? 0 : parseIntegerToken(token), token);
  });
  if (settings_.maxTokens) {
    tokens.resize(std::clamp<std::int64_t>(*settings_.maxTokens - settings_.reserved.count(), 0, std::ssize(tokens)));
  }
  std::vector<float> weights;
  for (std::size_t index = 0; settings_.mode == OutputMode::TfIdf && index < tokens.size(); ++index) {
    weights.push_back(
        std::log1p(static_cast<float>(documents.size()) / static_cast<float>(1 + tallies[tokens[index]].documents)));
  }
  assign(prepare(std::move(tokens), std::move(weights)));
}

std::vector<std::string> Vocabulary::listTokens() const {
  const TokenTablePtr table = contents().table;
  std::vector<std::string> tokens(table ? table->size() : 0);
  for (std::int64_t id = 0; id < std::ssize(tokens); ++id) tokens[id] = table->tokenOf(id);
  return tokens;
}

Tensor Vocabulary::paddedWeights(const Contents& contents) const {
  const Tensor weights({contents.idfWeights.size()}, contents.idfWeights);
  return ops::pad(weights, {}, {static_cast<int>((depth() - contents.idfWeights.size()).value())});
}

}  // namespace lamina::detail
