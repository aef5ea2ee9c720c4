#pragma once

#include "files/source.hpp"

#include <string>
#include <vector>

namespace lamina::detail {

/// Without a byte order mark. Throws FormatError, naming the line, if it is not in UTF-8.
std::string readText(const Source& source);

/// Of UTF-8 text with any line endings. Empty lines count, except those at the end.
std::vector<std::string> readLines(const Source& source);

}  // namespace lamina::detail
