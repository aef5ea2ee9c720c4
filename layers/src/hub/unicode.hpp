// What the tokenizers need of text that is known to be UTF-8.
#pragma once

#include <utf8proc.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// Takes the first character off the text.
std::int32_t takeCharacter(std::string_view& text);

std::string spellCharacter(std::int32_t character);

/// In the form that utf8proc's `options` ask for. Throws ValueError for more than 1,000 combining marks in a row, which
/// would take long to sort.
std::string normalizedText(std::string_view text, int options);

/// Those of a file, without the white space at their ends. Throws ValueError unless it is UTF-8.
std::vector<std::string_view> trimmedLines(std::string_view file);

/// The longest of the tokens that the text starts with, or nothing.
std::string_view leadingToken(std::string_view text, std::span<const std::string> tokens);

}  // namespace lamina::detail
