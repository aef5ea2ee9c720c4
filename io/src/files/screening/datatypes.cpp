// The types and the shapes of attributes and datasets.
#include "files/screening/records.hpp"

#include <bit>

namespace lamina::detail::hdf5 {
namespace {

enum class Family : std::uint8_t {
  Integer,
  Float,
  Time,
  String,
  Bits,
  Opaque,
  Compound,
  Reference,
  Enum,
  Variable,
  Array,
  Complex
};

/// Gives the precision.
std::uint64_t checkBits(Cursor& message, std::uint64_t size) {
  message.expect(std::has_single_bit(size) && size <= 16);
  message.number(2, 0, 0);  // their offset
  return message.number(2, 1, 8 * size);
}

/// From the top: the sign, the exponent and the mantissa.
void checkFloat(Cursor& message, std::uint64_t size, std::uint64_t flags) {
  const std::uint64_t precision = checkBits(message, size);
  const std::uint64_t exponentAt = message.number(1, 1, precision);
  const std::uint64_t exponentBits = message.number(1, 2, 15);
  const std::uint64_t signAt = flags >> 8U;
  const bool hasHiddenBit = (flags & 0xFEU) == 0x20;
  message.expect(signAt == precision - 1 && exponentAt + exponentBits == signAt && (hasHiddenBit || size == 16));
  message.expect(message.number(1) == 0 && message.number(1) == exponentAt);
  message.expect(message.number(4) == (1U << (exponentBits - 1)) - 1);
}

void checkMembers(Cursor& message, std::uint64_t version, std::uint64_t count, std::uint64_t size, int depth) {
  message.expect(count > 0);
  for (std::uint64_t member = 0; member < count; ++member) {
    message.skipText(version < 3 ? 8 : 1);
    const std::uint64_t offset = message.number(version < 3 ? 4 : (std::bit_width(size) + 7) / 8, 0, size);
    if (version == 1) message.expect(message.take(28)[0] == 0);  // the rank of an array, in a form long unused
    message.expect(checkDatatype(message, depth + 1).size <= size - offset);
  }
}

void checkArray(Cursor& message, std::uint64_t version, std::uint64_t size, int depth) {
  std::vector<std::uint64_t> sizes(message.number(1, 1, 32));
  message.take(version < 3 ? 3 : 0);
  for (std::uint64_t& axis : sizes) axis = message.number(4);
  message.take(version < 3 ? 4 * sizes.size() : 0);
  message.expect(version > 1 && productOf(sizes, checkDatatype(message, depth + 1).size) == size);
}

}  // namespace

Datatype checkDatatype(Cursor& message, int depth) {
  constexpr int deepest = 8;
  const std::uint64_t first = message.number(1);
  const std::uint64_t version = first >> 4U;
  const auto family = static_cast<Family>(first & 0xFU);
  const std::uint64_t flags = message.number(3);
  const std::uint64_t size = message.number(4);
  message.expect(version >= 1 && version <= 5 && family <= Family::Complex && size > 0 && depth < deepest);
  switch (family) {
    case Family::Integer:
    case Family::Bits: message.expect(checkBits(message, size) == 8 * size); break;
    case Family::Float: checkFloat(message, size, flags); break;
    case Family::Time: message.take(2); break;
    case Family::String:
    case Family::Reference: break;
    case Family::Opaque: message.expect(message.take(flags & 0xFFU).size() % 8 == 0); break;
    case Family::Compound: checkMembers(message, version, flags & 0xFFFFU, size, depth); break;
    case Family::Enum:
      message.expect(Cursor(message).number(1) % 16 == 0 && checkDatatype(message, depth + 1).size == size);
      message.expect((flags & 0xFFFFU) > 0);
      for (std::uint64_t name = 0; name < (flags & 0xFFFFU); ++name) message.skipText(version < 3 ? 8 : 1);
      message.take((flags & 0xFFFFU) * size);
      break;
    case Family::Variable: {
      const bool isText = (flags & 0xFU) == 1;
      const Datatype element = checkDatatype(message, depth + 1);
      message.expect(size == 16 && (flags & 0xFU) <= 1 && (!isText || element.size == 1));
      return {size, isText, isText};
    }
    case Family::Array: checkArray(message, version, size, depth); break;
    case Family::Complex: message.expect(2 * checkDatatype(message, depth + 1).size == size); break;
  }
  return {size, false, family == Family::String};
}

std::vector<std::uint64_t> checkDataspace(Cursor message) {
  const std::uint64_t version = message.number(1, 1, 2);
  std::vector<std::uint64_t> sizes(message.number(1, 0, 32));
  const bool hasMaxima = (message.number(1) & 1U) != 0;
  const std::uint64_t kind = version == 1 ? (message.take(5), sizes.empty() ? 0 : 1) : message.number(1, 0, 2);
  message.expect((kind == 1) != sizes.empty());
  for (std::uint64_t& size : sizes) size = message.number(8, 0, noAddress / 2);
  for (const std::uint64_t size : sizes) message.expect(!hasMaxima || message.number(8) >= size);
  return kind == 2 ? std::vector<std::uint64_t>{0} : sizes;
}

std::uint64_t productOf(const std::vector<std::uint64_t>& sizes, std::uint64_t factor) {
  for (const std::uint64_t size : sizes) {
    require(size == 0 || factor <= noAddress / 2 / size, "shape");
    factor *= size;
  }
  return factor;
}

}  // namespace lamina::detail::hdf5
