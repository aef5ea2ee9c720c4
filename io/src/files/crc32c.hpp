#pragma once

#include <cstdint>
#include <string_view>

namespace lamina::detail {

class Crc32c {
 public:
  Crc32c& add(std::string_view bytes);
  /// As TensorFlow stores it: rotated and offset, so that a checksum of checksums is still a good one.
  std::uint32_t masked() const;

 private:
  std::uint32_t remainder_ = ~0U;
};

}  // namespace lamina::detail
