#include "data/lines.hpp"

#include <lamina/core/settings.hpp>

#include <utf8.h>

#include <algorithm>

namespace lamina::detail {

std::string readText(const Source& source) {
  std::string text = source.readAll(memoryBudget());
  if (utf8::starts_with_bom(text)) text.erase(0, std::size(utf8::bom));
  const std::size_t fault = std::min(utf8::find_invalid(text), text.find('\0'));
  if (fault == std::string::npos) return text;
  const std::string_view before = std::string_view(text).substr(0, fault);
  fail<FormatError>("line {} is not text in UTF-8: save the file in that encoding",
                    1 + std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r')));
}

std::vector<std::string> readLines(const Source& source) {
  const std::string text = readText(source);
  std::string_view rest = text;
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    lines.emplace_back(line);
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<std::size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
  while (!lines.empty() && lines.back().find_first_not_of(" \t") == std::string::npos) lines.pop_back();
  if (lines.empty()) throw FormatError("the file is empty");
  return lines;
}

}  // namespace lamina::detail
