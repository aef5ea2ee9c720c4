#include "keras/weights/vocabulary_file.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <ranges>

namespace lamina::detail {

std::vector<std::string> parseVocabulary(std::string_view text, std::optional<std::int64_t> declared) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n')) lines.emplace_back(line.begin(), line.end());
  const auto endsWithReturn = [](const std::string& line) { return line.ends_with('\r'); };
  if (lines.size() > 1 && std::all_of(lines.begin(), lines.end() - 1, endsWithReturn)) {  // Keras on Windows
    std::for_each(lines.begin(), lines.end() - 1, [](std::string& line) { line.pop_back(); });
  }
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const bool isCharacterToken = index > 0 && lines[index] == "\r";
    if (!endsWithReturn(lines[index]) || isCharacterToken) continue;
    fail<FormatError>(
        "line {} ends with a carriage return and others do not, so it may or may not be part of the token", index + 1);
  }
  // A token that is just a line break leaves two empty lines.
  const auto bothEmpty = [](const std::string& first, const std::string& second) {
    return first.empty() && second.empty();
  };
  const auto gap = std::adjacent_find(lines.begin() + (lines.empty() ? 0 : 1), lines.end(), bothEmpty);
  if (gap != lines.end() && declared == std::ssize(lines) - 1) *lines.erase(gap) = "\n";
  while (lines.size() > 1 && lines.back().empty()) lines.pop_back();
  if (declared && *declared != std::ssize(lines)) {
    fail<FormatError>("it has {} for {}: it was edited, or a token has a line break in it",
                      countOf(lines.size(), "line"), countOf(*declared, "token"));
  }
  return lines;
}

}  // namespace lamina::detail
