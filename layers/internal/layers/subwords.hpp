// KerasHub's tokenizers, as they are in Python.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lamina::detail {

using TokenIds = std::vector<std::int32_t>;

/// Cuts text into the pieces of a vocabulary. It is immutable.
class Subwords {
 public:
  virtual ~Subwords() = default;

  /// Throws ValueError unless the text is UTF-8.
  TokenIds encode(std::string_view text) const;

  std::optional<std::int32_t> find(std::string_view token) const;
  /// Throws ValueError if the vocabulary lacks it.
  std::int32_t idOf(std::string_view token) const;
  /// What an id adds to a text, which may be a part of a character. Empty for an id that it lacks.
  virtual std::string_view bytesOf(std::int32_t id) const = 0;
  /// No id adds more bytes than this.
  std::size_t longestToken() const { return longestToken_; }

 protected:
  void add(std::string_view token, std::int32_t id);

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  virtual TokenIds encodeValid(std::string_view text) const = 0;

  std::unordered_map<std::string, std::int32_t, TextHash, std::equal_to<>> ids_;
  std::size_t longestToken_ = 0;
};

using SubwordsPtr = std::shared_ptr<const Subwords>;

struct WordPieceSettings {
  bool lowercases = false;
  bool stripsAccents = false;
  bool splitsCjk = true;
  std::string suffixIndicator = "##";
  std::string unknownToken = "[UNK]";
  std::vector<std::string> wholeTokens{};  ///< That are looked for in the text, and are kept as they are
};

/// The `vocabulary` has a token on each line.
SubwordsPtr makeWordPiece(std::string_view vocabulary, WordPieceSettings settings);

struct BytePairSettings {
  bool addsPrefixSpace = false;
  std::vector<std::string> wholeTokens{};
};

using NumberedTokens = std::vector<std::pair<std::string, std::int32_t>>;

/// `merges` has two tokens on each line, those that are joined first on the first.
SubwordsPtr makeBytePair(const NumberedTokens& vocabulary, std::string_view merges, BytePairSettings settings);

/// Moves the whole characters of the `pending` bytes to the `text`, with U+FFFD for each stretch that is none. What may
/// yet become one stays, unless it `isEnd`.
void moveCharacters(std::string& pending, std::string& text, bool isEnd);

}  // namespace lamina::detail
