#pragma once

#include "core/arithmetic.hpp"
#include "core/fail.hpp"

#include <cstdint>
#include <string_view>

namespace lamina::detail::hdf5 {

/// Throws FormatError, naming `what` is wrong, unless the condition holds.
inline void require(bool holds, std::string_view what) {
  if (!holds) fail<FormatError>("the HDF5 data is damaged or incomplete (a bad {})", what);
}

/// Reads the fields of one of HDF5's records in turn, and never past its end.
class Cursor {
 public:
  Cursor(std::string_view bytes, std::string_view what) : rest_(bytes), what_(what) {}

  std::uint64_t left() const { return rest_.size(); }
  void expect(bool holds) const { require(holds, what_); }

  std::string_view take(std::uint64_t count) {
    expect(count <= left());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  /// Skips what fills it up to a multiple of `alignment`.
  std::string_view take(std::uint64_t count, std::uint64_t alignment) {
    const std::string_view taken = take(count);
    take(-count % alignment);
    return taken;
  }
  /// Text that ends with a NUL.
  void skipText(std::uint64_t alignment) {
    expect(rest_.find('\0') != std::string_view::npos);
    take(rest_.find('\0') + 1, alignment);
  }

  /// Unsigned and little-endian.
  std::uint64_t number(std::uint64_t bytes) { return littleEndianNumber(take(bytes)); }
  /// One that must be from `lowest` to `highest`.
  std::uint64_t number(std::uint64_t bytes, std::uint64_t lowest, std::uint64_t highest) {
    const std::uint64_t value = number(bytes);
    expect(value >= lowest && value <= highest);
    return value;
  }

 private:
  std::string_view rest_;
  std::string_view what_;
};

inline constexpr std::uint64_t noAddress = ~std::uint64_t{0};

}  // namespace lamina::detail::hdf5
