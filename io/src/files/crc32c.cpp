#include "files/crc32c.hpp"

#include "files/elements.hpp"

#include <array>
#include <bit>
#include <utility>

namespace lamina::detail {
namespace {

/// What each byte leaves, with from none to seven bytes after it.
constexpr auto crcTables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * 0x82F63B78U);
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

Crc32c& Crc32c::add(std::string_view bytes) {
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = fromBytes<std::uint64_t>(bytes) ^ std::exchange(remainder_, 0);
    for (unsigned place = 0; place < 8; ++place) remainder_ ^= crcTables[7 - place][word >> (8 * place) & 0xFFU];
  }
  for (const unsigned char byte : bytes) remainder_ = (remainder_ >> 8U) ^ crcTables[0][(remainder_ ^ byte) & 0xFFU];
  return *this;
}

std::uint32_t Crc32c::masked() const { return std::rotr(~remainder_, 15) + 0xA282EAD8U; }

}  // namespace lamina::detail
