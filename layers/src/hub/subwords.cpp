#include "layers/subwords.hpp"

#include "core/fail.hpp"

#include <utf8.h>

namespace lamina::detail {
namespace {

/// How many of the first bytes are a character, or could be the start of one.
std::size_t soundStart(std::string_view bytes) {
  constexpr std::size_t longest = 4;
  const auto isCharacter = [](const std::string& candidate) {
    return utf8::is_valid(candidate) && utf8::distance(candidate.begin(), candidate.end()) == 1;
  };
  for (std::size_t length = std::min(bytes.size(), longest); length > 0; --length) {
    // Every sound start can be completed with the lowest or with the highest of the bytes that go on.
    for (const char filler : {'\x80', '\xBF'}) {
      for (std::string candidate(bytes.substr(0, length)); candidate.size() <= longest; candidate += filler) {
        if (isCharacter(candidate)) return length;
      }
    }
  }
  return 0;
}

}  // namespace

TokenIds Subwords::encode(std::string_view text) const {
  if (!utf8::is_valid(text)) fail<ValueError>("the text {} is not in UTF-8", quote(text));
  return encodeValid(text);
}

void Subwords::add(std::string_view token, std::int32_t id) {
  ids_.insert_or_assign(std::string(token), id);
  longestToken_ = std::max(longestToken_, token.size());
}

std::optional<std::int32_t> Subwords::find(std::string_view token) const {
  const auto found = ids_.find(token);
  return found != ids_.end() ? std::optional(found->second) : std::nullopt;
}

std::int32_t Subwords::idOf(std::string_view token) const {
  const std::optional<std::int32_t> id = find(token);
  if (!id) fail<ValueError>("the vocabulary lacks the token {}", quote(token));
  return *id;
}

void moveCharacters(std::string& pending, std::string& text, bool isEnd) {
  std::string_view rest = pending;
  while (!rest.empty()) {
    const std::size_t valid = std::min(utf8::find_invalid(rest), rest.size());
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    const std::size_t begun = soundStart(rest);
    if (rest.empty() || (begun == rest.size() && !isEnd)) break;
    text += "\xEF\xBF\xBD";
    rest.remove_prefix(std::max<std::size_t>(begun, 1));
  }
  pending.erase(0, pending.size() - rest.size());
}

}  // namespace lamina::detail
