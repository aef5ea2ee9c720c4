#include "core/text.hpp"

#include "base/sip_hash.hpp"
#include "core/fail.hpp"

#include <farmhash.h>
#include <utf8.h>

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr std::string_view whitespace = " \t\n\v\f\r";
constexpr std::string_view punctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";

std::string standardized(const Tokenizer& tokenizer, std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (tokenizer.stripsPunctuation && punctuation.find(letter) != std::string_view::npos) continue;
    result += tokenizer.lowers && letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

void appendWords(std::string_view text, std::vector<std::string>& words) {
  for (std::size_t start = text.find_first_not_of(whitespace); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(whitespace, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(whitespace, end);
  }
}

void appendCharacters(const std::string& text, std::vector<std::string>& characters) {
  const std::string valid = utf8::replace_invalid(text);
  for (auto next = valid.begin(); next != valid.end();) {
    const auto first = next;
    utf8::next(next, valid.end());
    characters.emplace_back(first, next);
  }
}

}  // namespace

std::uint64_t hashOf(std::string_view token, const Salt& salt) {
  if (!salt) return util::Fingerprint64(token.data(), token.size());
  return sipHash(*salt, token);
}

TokenTable::TokenTable(std::vector<std::string> tokens, ReservedIds reserved)
    : tokens_(std::move(tokens)), reserved_(std::move(reserved)) {
  ids_.reserve(tokens_.size());
  for (const std::string& token : tokens_) {
    if (!utf8::is_valid(token)) fail<ValueError>("the vocabulary's token {} is not in UTF-8", quote(token));
    if (token == reserved_.maskToken) fail<ValueError>("the vocabulary has the mask token {}", quote(token));
    if (!ids_.emplace(token, reserved_.count() + std::ssize(ids_)).second) {
      fail<ValueError>("the vocabulary has the token {} twice", quote(token));
    }
  }
}

std::int64_t TokenTable::idOf(std::string_view token) const { return find(token, {}); }

std::int64_t TokenTable::idOf(std::int64_t token) const {
  const fmt::format_int digits(token);
  return find({digits.data(), digits.size()}, reserved_.hashesIntegers ? std::nullopt : std::optional(token));
}

std::int64_t TokenTable::find(std::string_view token, std::optional<std::int64_t> number) const {
  if (token == reserved_.maskToken) return reserved_.maskHasId ? 0 : -1;
  if (const auto found = ids_.find(token); found != ids_.end()) return found->second;
  const std::int64_t buckets = reserved_.unknownCount;
  if (buckets == 0) fail<ValueError>("{} is not in the vocabulary, and num_oov_indices is 0", quote(token));
  return reserved_.firstUnknown() + (number ? (*number % buckets + buckets) % buckets
                                            : static_cast<std::int64_t>(hashOf(token, reserved_.salt) % buckets));
}

const std::string& TokenTable::tokenOf(std::int64_t id) const {
  if (id == 0 && reserved_.maskToken && reserved_.maskHasId) return *reserved_.maskToken;
  return id >= reserved_.count() && id < size() ? tokens_[id - reserved_.count()] : reserved_.unknownToken;
}

std::vector<std::string> Tokenizer::operator()(std::span<const std::string_view> texts) const {
  std::vector<std::string> words;
  for (const std::string_view text : texts) {
    switch (split) {
      case Split::Never: words.push_back(standardized(*this, text)); break;
      case Split::Whitespace: appendWords(standardized(*this, text), words); break;
      case Split::Character: appendCharacters(standardized(*this, text), words); break;
    }
  }
  if (ngramWidths.size() == 1 && ngramWidths[0] == 1) return words;
  std::vector<std::string> ngrams;
  for (const int width : ngramWidths) {
    for (auto first = words.begin(); words.end() - first >= width; ++first) {
      ngrams.push_back(fmt::to_string(fmt::join(first, first + width, " ")));
    }
  }
  return ngrams;
}

void Tokenizer::forEachRow(const Tensor& rows, const std::function<void(std::span<const std::string>)>& visit) const {
  const std::span<const std::string> strings = rows.values<std::string>();
  const std::vector<std::string_view> texts(strings.begin(), strings.end());
  const std::int64_t width = rows.shape()[1].value();
  for (std::int64_t row = 0; row < rows.shape()[0].value(); ++row) {
    visit((*this)(std::span(texts).subspan(row * width, width)));
  }
}

}  // namespace lamina::detail
