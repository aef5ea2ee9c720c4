#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::detail {

/// The tokens of a vocabulary.txt, which has one on each line and escapes nothing. Throws FormatError unless there are
/// as many as the config `declared`.
std::vector<std::string> parseVocabulary(std::string_view text, std::optional<std::int64_t> declared);

}  // namespace lamina::detail
