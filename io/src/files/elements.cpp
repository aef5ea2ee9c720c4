#include "files/elements.hpp"

#include "core/compact.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "files/float16.hpp"

#include <algorithm>
#include <map>

namespace lamina::detail {
namespace {

struct ElementType {
  std::int64_t size;
  Tensor (*convert)(const Shape&, const std::shared_ptr<void>&);
};

template <class Stored, class Wanted, auto Widen = std::identity{}>
constexpr ElementType storedAs{sizeof(Stored), [](const Shape& shape, const std::shared_ptr<void>& bytes) {
                                 const TensorType type{shape, dtypeOf<Wanted>};
                                 if constexpr (std::same_as<Stored, Wanted>) return TensorAccess::adopt(type, bytes);
                                 const std::shared_ptr<void> converted = allocate(byteCount(type), "an array");
                                 std::ranges::transform(
                                     std::span(static_cast<const Stored*>(bytes.get()), shape.elementCount()),
                                     static_cast<Wanted*>(converted.get()),
                                     [](Stored x) { return static_cast<Wanted>(Widen(x)); });
                                 return TensorAccess::adopt(type, converted);
                               }};

const ElementType& elementTypeOf(std::string_view name) {
  static const std::map<std::string_view, ElementType> types{{"float16", storedAs<std::uint16_t, float, halfToFloat>},
                                                             {"bfloat16", storedAs<BFloat16Bits, float>},
                                                             {"float32", storedAs<float, float>},
                                                             {"float64", storedAs<double, float>},
                                                             {"bool", storedAs<std::uint8_t, bool>},
                                                             {"int8", storedAs<std::int8_t, std::int32_t>},
                                                             {"uint8", storedAs<std::uint8_t, std::int32_t>},
                                                             {"int16", storedAs<std::int16_t, std::int32_t>},
                                                             {"uint16", storedAs<std::uint16_t, std::int32_t>},
                                                             {"int32", storedAs<std::int32_t, std::int32_t>},
                                                             {"uint32", storedAs<std::uint32_t, std::int64_t>},
                                                             {"int64", storedAs<std::int64_t, std::int64_t>}};
  const auto found = types.find(name);
  if (found == types.end()) fail<FormatError>("lamina cannot read an array of {}", quote(name));
  return found->second;
}

}  // namespace

std::int64_t storedSize(std::string_view type, const Shape& shape) {
  if (std::ranges::any_of(shape, [](Dim size) { return size.valueOr(-1) < 0; }))
    fail<FormatError>("an array cannot have the shape {}", shape);
  return (shape.product() * elementTypeOf(type).size).value();
}

Tensor readElements(std::string_view type, const Shape& shape, const std::function<void(std::span<char>)>& fill) {
  const std::int64_t size = storedSize(type, shape);
  const std::shared_ptr<void> bytes = allocate(size, "an array");
  fill(std::span(static_cast<char*>(bytes.get()), size));
  return elementTypeOf(type).convert(shape, bytes);
}

Tensor readElements(std::string_view type, const Shape& shape, std::string_view bytes) {
  if (storedSize(type, shape) != std::ssize(bytes))
    fail<FormatError>("an array of {} with the shape {} cannot have {} bytes", type, shape, bytes.size());
  return readElements(type, shape, [&](std::span<char> room) { std::ranges::copy(bytes, room.begin()); });
}

}  // namespace lamina::detail
