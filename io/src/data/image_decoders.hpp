// Each format through the library that Pillow uses, so that the pixels are those of Keras' `load_img`.
#pragma once

#include "data/orientation.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

namespace lamina::detail {

struct Pixels {
  static constexpr int channels = 4;

  /// Checks the size against the memory budget.
  Pixels(std::int64_t rowCount, std::int64_t columnCount);

  unsigned char* row(std::int64_t index) { return rgba.data() + index * columns * channels; }

  std::int64_t rows;
  std::int64_t columns;
  std::vector<unsigned char> rgba;
  std::vector<std::uint16_t> deepGrey;  ///< Beside that, for a grey PNG of 16 bits
  Orientation orientation{};
};

/// How much of a file's start `startsImage` needs.
inline constexpr int imageSignatureBytes = 18;

bool startsImage(std::string_view bytes);

/// Throws FormatError. Of an animated GIF, it gives the first frame.
Pixels decodeImage(std::string_view bytes);

}  // namespace lamina::detail
