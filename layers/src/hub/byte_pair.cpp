// As in KerasHub 0.32's Python, the text is not cut into words first: only the whole tokens divide it.
#include "core/fail.hpp"
#include "hub/unicode.hpp"
#include "layers/subwords.hpp"

#include <array>
#include <queue>

namespace lamina::detail {
namespace {

constexpr int byteValues = 256;

/// The vocabulary spells each byte as a visible character: itself if it is one, and otherwise the next from U+0100 on.
std::array<std::int32_t, byteValues> charactersOfBytes() {
  std::array<std::int32_t, byteValues> characters{};
  std::int32_t spare = byteValues;
  for (std::int32_t byte = 0; byte < byteValues; ++byte) {
    const bool isVisible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = isVisible ? byte : spare++;
  }
  return characters;
}

class BytePair final : public Subwords {
 public:
  BytePair(const NumberedTokens& vocabulary, std::string_view merges, BytePairSettings settings)
      : settings_(std::move(settings)) {
    for (const auto& [token, id] : vocabulary) add(token, id);
    std::unordered_map<std::int32_t, char> bytes;
    for (int byte = 0; const std::int32_t character : charactersOfBytes()) {
      idsOfBytes_[byte] = find(spellCharacter(character));
      bytes[character] = static_cast<char>(byte++);
    }
    for (const auto& [token, id] : vocabulary) bytes_[id] = bytesOfToken(token, bytes);
    for (const std::string& token : settings_.wholeTokens) idOf(token);
    for (const std::string_view line : trimmedLines(merges)) {
      if (!line.empty() && line.find("#version:") == std::string_view::npos) addMerge(line);
    }
    if (merges_.empty()) fail<ValueError>("merges.txt has no merges, so each byte would become a token");
  }

  std::string_view bytesOf(std::int32_t id) const override {
    const auto found = bytes_.find(id);
    return found != bytes_.end() ? std::string_view(found->second) : std::string_view();
  }

 private:
  struct Merge {
    std::int64_t rank;
    std::int32_t result;
  };

  /// In a list that is linked by places. One that was merged into the piece before it has no id.
  struct Piece {
    std::optional<std::int32_t> id;
    std::int64_t before;
    std::int64_t after;
  };

  static std::uint64_t pairKey(std::int32_t left, std::int32_t right) {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 32U | static_cast<std::uint32_t>(right);
  }

  /// A token with any other character stands for itself.
  static std::string bytesOfToken(const std::string& token, const std::unordered_map<std::int32_t, char>& bytes) {
    std::string spelled;
    for (std::string_view rest = token; !rest.empty();) {
      const auto found = bytes.find(takeCharacter(rest));
      if (found == bytes.end()) return token;
      spelled += found->second;
    }
    return spelled;
  }

  void addMerge(std::string_view line) {
    const std::size_t space = line.find(' ');
    if (space == std::string_view::npos) fail<ValueError>("a merge is two tokens, but got {}", quote(line));
    const std::string_view left = line.substr(0, space);
    const std::string_view right = line.substr(space + 1);
    merges_[pairKey(idOf(left), idOf(right))] = {mergeCount_++, idOf(std::string(left).append(right))};
  }

  TokenIds encodeValid(std::string_view text) const override {
    TokenIds ids;
    std::size_t start = 0;
    for (std::size_t at = 0; at < text.size();) {
      const std::string_view whole = leadingToken(text.substr(at), settings_.wholeTokens);
      if (whole.empty()) {
        ++at;
        continue;
      }
      addMerged(text.substr(start, at - start), ids);
      ids.push_back(idOf(whole));
      start = at += whole.size();
    }
    addMerged(text.substr(start), ids);
    return ids;
  }

  /// A byte that the vocabulary lacks is left out.
  std::vector<Piece> piecesOf(std::string_view text) const {
    std::vector<Piece> pieces;
    const auto add = [&](char byte) {
      const std::optional<std::int32_t> id = idsOfBytes_[static_cast<unsigned char>(byte)];
      if (id) pieces.push_back({id, std::ssize(pieces) - 1, std::ssize(pieces) + 1});
    };
    if (settings_.addsPrefixSpace && !text.empty() && !text.starts_with(' ')) add(' ');
    for (const char byte : text) add(byte);
    return pieces;
  }

  /// Null if no merge joins that piece with the next.
  const Merge* mergeAt(const std::vector<Piece>& pieces, std::int64_t place) const {
    if (place < 0 || !pieces[place].id || pieces[place].after == std::ssize(pieces)) return nullptr;
    const auto found = merges_.find(pairKey(pieces[place].id.value(), pieces[pieces[place].after].id.value()));
    return found != merges_.end() ? &found->second : nullptr;
  }

  void addMerged(std::string_view text, TokenIds& ids) const {
    std::vector<Piece> pieces = piecesOf(text);
    using Candidate = std::pair<std::int64_t, std::int64_t>;  // a rank and a place
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](std::int64_t place) {
      if (const Merge* merge = mergeAt(pieces, place)) candidates.emplace(merge->rank, place);
    };
    for (std::int64_t place = 0; place < std::ssize(pieces); ++place) consider(place);
    while (!candidates.empty()) {
      const auto [rank, place] = candidates.top();
      candidates.pop();
      const Merge* merge = mergeAt(pieces, place);
      if (merge == nullptr || merge->rank != rank) continue;  // one of the two has changed since
      Piece& left = pieces[place];
      pieces[left.after].id.reset();
      left = {merge->result, left.before, pieces[left.after].after};
      if (left.after < std::ssize(pieces)) pieces[left.after].before = place;
      consider(left.before);
      consider(place);
    }
    for (const Piece& piece : pieces) {
      if (piece.id) ids.push_back(*piece.id);
    }
  }

  BytePairSettings settings_;
  std::array<std::optional<std::int32_t>, byteValues> idsOfBytes_;
  std::unordered_map<std::int32_t, std::string> bytes_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  std::int64_t mergeCount_ = 0;
};

}  // namespace

SubwordsPtr makeBytePair(const NumberedTokens& vocabulary, std::string_view merges, BytePairSettings settings) {
  return std::make_shared<const BytePair>(vocabulary, merges, std::move(settings));
}

}  // namespace lamina::detail
