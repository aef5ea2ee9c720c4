#include "hub/unicode.hpp"

#include "core/fail.hpp"

#include <utf8.h>

#include <cstdlib>
#include <memory>

namespace lamina::detail {
namespace {

/// As Python's `isspace`.
bool isWhiteSpace(std::int32_t character) {
  const utf8proc_property_t& property = *utf8proc_get_property(character);
  return property.category == UTF8PROC_CATEGORY_ZS || property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_B || property.bidi_class == UTF8PROC_BIDI_CLASS_S;
}

std::string_view withoutTrailingSpace(std::string_view line) {
  std::size_t length = 0;
  for (std::string_view rest = line; !rest.empty();) {
    if (!isWhiteSpace(takeCharacter(rest))) length = line.size() - rest.size();
  }
  return line.substr(0, length);
}

}  // namespace

std::int32_t takeCharacter(std::string_view& text) {
  const char* next = text.data();
  const auto character = static_cast<std::int32_t>(utf8::unchecked::next(next));
  text.remove_prefix(next - text.data());
  return character;
}

std::string spellCharacter(std::int32_t character) {
  std::string text;
  utf8::append(static_cast<char32_t>(character), text);
  return text;
}

std::string normalizedText(std::string_view text, int options) {
  constexpr int mostMarks = 1000;
  int marks = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const utf8proc_category_t category = utf8proc_category(takeCharacter(rest));
    const bool mayCombine =
        category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC || category == UTF8PROC_CATEGORY_LM;
    marks = mayCombine ? marks + 1 : 0;
    if (marks > mostMarks) fail<ValueError>("a text is limited to {} combining marks in a row", mostMarks);
  }
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                               &bytes, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (length < 0) throw ValueError(utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(length)};
}

std::vector<std::string_view> trimmedLines(std::string_view file) {
  if (!utf8::is_valid(file)) throw ValueError("it is not in UTF-8");
  if (utf8::starts_with_bom(file)) file.remove_prefix(std::size(utf8::bom));
  std::vector<std::string_view> lines;
  while (!file.empty()) {
    const std::string_view line = file.substr(0, file.find_first_of("\r\n"));
    lines.push_back(withoutTrailingSpace(line));
    file.remove_prefix(line.size());
    file.remove_prefix(file.starts_with("\r\n") ? 2 : std::min<std::size_t>(file.size(), 1));
  }
  return lines;
}

std::string_view leadingToken(std::string_view text, std::span<const std::string> tokens) {
  std::string_view longest;
  for (const std::string& token : tokens) {
    if (token.size() > longest.size() && text.starts_with(token)) longest = token;
  }
  return longest;
}

}  // namespace lamina::detail
