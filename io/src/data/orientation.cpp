#include "data/orientation.hpp"

#include "core/arithmetic.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

namespace lamina::detail {

Orientation orientationIn(std::string_view exif) {
  constexpr std::size_t markSize = 6;
  const std::string_view tiff = exif.substr(std::min(markSize, exif.size()));
  const bool isBigEndian = tiff.starts_with("MM");
  if (!isBigEndian && !tiff.starts_with("II")) return {};
  const auto number = [&](std::uint64_t offset, std::uint64_t bytes) {
    std::string digits(offset + bytes <= tiff.size() ? tiff.substr(offset, bytes) : "");
    if (isBigEndian) std::ranges::reverse(digits);
    return littleEndianNumber(digits);
  };

  // The first directory is a count and so many entries, each a tag, a type, a length and a value.
  constexpr std::uint64_t entrySize = 12;
  constexpr std::uint64_t orientationTag = 0x0112;
  constexpr std::uint64_t shortType = 3;
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t index = 0; index < number(directory, 2); ++index) {
    const std::uint64_t entry = directory + 2 + index * entrySize;
    if (number(entry, 2) != orientationTag || number(entry + 2, 2) != shortType) continue;
    const std::uint64_t code = number(entry + 8, 2);
    return {.isTransposed = code >= 5 && code <= 8,
            .flipsRows = code == 3 || code == 4 || code == 6 || code == 7,
            .flipsColumns = code == 2 || code == 3 || code == 7 || code == 8};
  }
  return {};
}

}  // namespace lamina::detail
