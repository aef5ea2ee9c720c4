#include "data/lines.hpp"

#include <lamina/core/settings.hpp>

#include <utf8.h>

#include <algorithm>

namespace lamina::detail {

std::vector<std::string> readLines(const Source& source) {
  const std::string bytes = source.readAll(memoryBudget());
  std::string_view rest = bytes;
  if (utf8::starts_with_bom(rest)) rest.remove_prefix(std::size(utf8::bom));
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (!utf8::is_valid(line) || line.find('\0') != std::string_view::npos) {
      fail<FormatError>("line {} is not text in UTF-8: save the file in that encoding", lines.size() + 1);
    }
    lines.emplace_back(line);
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<std::size_t>(rest.starts_with("\r\n") ? 2 : 1, rest.size()));
  }
  while (!lines.empty() && lines.back().find_first_not_of(" \t") == std::string::npos) lines.pop_back();
  if (lines.empty()) throw FormatError("the file is empty");
  return lines;
}

}  // namespace lamina::detail
