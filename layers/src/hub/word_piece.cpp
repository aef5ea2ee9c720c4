#include "hub/unicode.hpp"
#include "layers/subwords.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

using CharacterRange = std::pair<std::int32_t, std::int32_t>;

bool isInRanges(std::int32_t character, std::initializer_list<CharacterRange> ranges) {
  return std::ranges::any_of(
      ranges, [=](CharacterRange range) { return character >= range.first && character <= range.second; });
}

bool separatesWords(std::int32_t character) {
  const utf8proc_category_t category = utf8proc_category(character);
  return character == ' ' || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF;
}

bool isPunctuation(std::int32_t character) {
  const utf8proc_category_t category = utf8proc_category(character);
  return isInRanges(character, {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}}) ||
         (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO);
}

/// The blocks that BERT counted.
bool isIdeograph(std::int32_t character) {
  return isInRanges(character, {{0x3400, 0x4DBF},
                                {0x4E00, 0x9FFF},
                                {0xF900, 0xFAFF},
                                {0x20000, 0x2A6DF},
                                {0x2A700, 0x2CEAF},
                                {0x2F800, 0x2FA1F}});
}

bool isAccent(std::int32_t character) { return utf8proc_category(character) == UTF8PROC_CATEGORY_MN; }

/// Unicode has also set some code points aside for more of these.
bool isIgnorable(std::int32_t character) {
  return utf8proc_get_property(character)->ignorable != 0 ||
         isInRanges(character, {{0x2065, 0x2065}, {0xFFF0, 0xFFF8}, {0xE0000, 0xE0FFF}});
}

std::string withoutCharacters(std::string_view text, bool (*isDropped)(std::int32_t)) {
  std::string kept;
  while (!text.empty()) {
    if (const std::int32_t character = takeCharacter(text); !isDropped(character)) kept += spellCharacter(character);
  }
  return kept;
}

std::string caseFolded(std::string_view word) {
  constexpr int compatible = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT;
  const std::string folded = normalizedText(normalizedText(word, compatible), UTF8PROC_CASEFOLD);
  return withoutCharacters(normalizedText(folded, compatible), isIgnorable);
}

class WordPiece final : public Subwords {
 public:
  WordPiece(std::string_view vocabulary, WordPieceSettings settings) : settings_(std::move(settings)) {
    for (const std::string_view token : trimmedLines(vocabulary)) {
      add(token, static_cast<std::int32_t>(tokens_.size()));
      tokens_.emplace_back(token);
    }
    unknown_ = idOf(settings_.unknownToken);
  }

  std::string_view bytesOf(std::int32_t id) const override {
    return id >= 0 && id < std::ssize(tokens_) ? std::string_view(tokens_[id]) : std::string_view();
  }

 private:
  TokenIds encodeValid(std::string_view text) const override {
    std::string plain;
    if (settings_.stripsAccents) {
      plain = withoutCharacters(normalizedText(text, UTF8PROC_STABLE | UTF8PROC_DECOMPOSE), isAccent);
      text = plain;
    }
    TokenIds ids;
    const auto add = [&](std::string_view word) {
      addPieces(settings_.lowercases ? caseFolded(word) : std::string(word), ids);
    };
    std::string_view word = text.substr(0, 0);
    while (!text.empty()) {
      const std::string_view start = text;
      const std::string_view whole = leadingToken(text, settings_.wholeTokens);
      const std::int32_t character = takeCharacter(text);
      const std::string_view letter = start.substr(0, start.size() - text.size());
      const bool standsAlone = isPunctuation(character) || (settings_.splitsCjk && isIdeograph(character));
      if (whole.empty() && !standsAlone && !separatesWords(character)) {
        word = {word.data(), word.size() + letter.size()};
        continue;
      }
      add(word);
      if (!whole.empty()) {
        addPieces(whole, ids);
        text = start.substr(whole.size());
      } else if (standsAlone) {
        add(letter);
      }
      word = text.substr(0, 0);
    }
    add(word);
    return ids;
  }

  /// The longest piece first. A word with any part that no piece fits is unknown as a whole.
  void addPieces(std::string_view word, TokenIds& ids) const {
    constexpr std::size_t longestWord = 100;
    const std::size_t before = ids.size();
    for (std::string_view rest = word; !rest.empty();) {
      std::string piece = rest.size() < word.size() ? settings_.suffixIndicator : "";
      const std::size_t marked = piece.size();
      if (word.size() <= longestWord) piece += rest;
      while (piece.size() > marked && !find(piece)) piece.pop_back();
      if (piece.size() == marked) {
        ids.resize(before);
        return ids.push_back(unknown_);
      }
      ids.push_back(idOf(piece));
      rest.remove_prefix(piece.size() - marked);
    }
  }

  WordPieceSettings settings_;
  std::vector<std::string> tokens_;
  std::int32_t unknown_ = 0;
};

}  // namespace

SubwordsPtr makeWordPiece(std::string_view vocabulary, WordPieceSettings settings) {
  return std::make_shared<const WordPiece>(vocabulary, std::move(settings));
}

}  // namespace lamina::detail
