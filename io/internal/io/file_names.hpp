#pragma once

#include "core/system.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace lamina::detail {

/// In any case. The `extensions` are in lower case, with their dots.
inline bool hasExtension(const std::filesystem::path& path, std::initializer_list<std::string_view> extensions) {
  std::string own = utf8Of(path.extension());
  for (char& letter : own) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(extensions, own) != 0;
}

}  // namespace lamina::detail
