#include "layers/vocabulary.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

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
    : settings_(std::move(settings)), wasGiven_(!tokens.empty()) {
  nextSeed();  // as in 0.1.0, so that a seed goes on giving the later layers the same weights
  settings_.reserved.maskHasId = settings_.mode == OutputMode::Int;
  validate(settings_);
  if (wasGiven_) assign(prepare(std::move(tokens), std::move(idfWeights)));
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
  const std::shared_ptr<const Contents> known = contents_.get();
  return known ? *known : Contents();
}

Vocabulary::Contents Vocabulary::read(Context& context) const {
  Evaluation& evaluation = Evaluation::of(context);
  evaluation.weights.premises().addConstant(part(), 0);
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

void Vocabulary::assign(Contents contents) const {
  Change change;
  assign(std::move(contents), change);
  change.commit();
}

namespace {

/// Orders numbers by their value, and strings by their first bytes.
std::uint64_t sortKeyOf(std::string_view token, DType type) {
  if (type != DType::String) return static_cast<std::uint64_t>(parseIntegerToken(token)) ^ std::uint64_t{1} << 63U;
  std::uint64_t key = 0;
  for (std::size_t at = 0; at < sizeof key; ++at)
    key = key << 8U | (at < token.size() ? static_cast<unsigned char>(token[at]) : 0U);
  return key;
}

}  // namespace

void Vocabulary::adapt(const TokenCensus& census) const {
  // Keras' order: the commonest first, and of those that are equally common the greatest.
  struct Ranked {
    std::pair<std::int64_t, std::uint64_t> key;  // which spares most comparisons a look at the tokens
    const TokenCensus::Tally* tally;
  };
  std::vector<Ranked> ranked;
  for (const TokenCensus::Tally& tally : census.tallies()) {
    if (tally.token == settings_.reserved.maskToken || tally.token == settings_.reserved.unknownToken) continue;
    ranked.push_back({{tally.count, sortKeyOf(tally.token, settings_.tokenType)}, &tally});
  }
  std::ranges::sort(ranked, [](const Ranked& left, const Ranked& right) {
    return left.key != right.key ? left.key > right.key : left.tally->token > right.tally->token;
  });
  if (settings_.maxTokens) {
    ranked.resize(std::clamp<std::int64_t>(*settings_.maxTokens - settings_.reserved.count(), 0, std::ssize(ranked)));
  }
  std::vector<std::string> tokens;
  std::vector<float> weights;
  for (const Ranked& entry : ranked) {
    tokens.push_back(entry.tally->token);
    if (settings_.mode != OutputMode::TfIdf) continue;
    weights.push_back(
        std::log1p(static_cast<float>(census.documentCount()) / static_cast<float>(1 + entry.tally->documents)));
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
