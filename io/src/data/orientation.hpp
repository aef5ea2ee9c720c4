#pragma once

#include <string_view>

namespace lamina::detail {

/// How the stored pixels lie against the upright picture.
struct Orientation {
  bool isTransposed = false;
  bool flipsRows = false;
  bool flipsColumns = false;
};

/// From a JPEG's Exif segment. One that is damaged, or does not say, means upright.
Orientation orientationIn(std::string_view exif);

}  // namespace lamina::detail
