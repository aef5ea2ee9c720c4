#include "layers/tensor_config.hpp"

#include "core/fail.hpp"
#include "core/promotion.hpp"
#include "core/tensor_access.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include <algorithm>
#include <span>

namespace lamina::detail {
namespace {

void collect(const ConfigValue& value, const Shape& shape, std::vector<const ConfigValue*>& numbers) {
  if (shape.rank() == 0) return numbers.push_back(&value);
  if (shape[0] != value.list().size()) throw ValueError("the rows of an array differ in length");
  for (const ConfigValue& item : value.list()) collect(item, shape.slice(1), numbers);
}

template <class T>
ConfigValue nested(std::span<const T> values, const Shape& shape) {
  if (shape.rank() == 0) return values[0];
  ConfigValue::List rows;
  const std::int64_t length = shape.slice(1).elementCount();
  for (std::int64_t row = 0; row < shape[0].value(); ++row)
    rows.push_back(nested(values.subspan(row * length), shape.slice(1)));
  return rows;
}

DType narrowestFor(const ConfigValue& number) {
  if (number.isBool()) return DType::Bool;
  if (!number.isInteger()) return DType::Float32;
  return std::in_range<std::int32_t>(number.as<std::int64_t>()) ? DType::Int32 : DType::Int64;
}

}  // namespace

Tensor tensorFromConfig(const ConfigValue& value, std::optional<DType> dtype) {
  Shape shape;
  for (const ConfigValue* first = &value; first != nullptr && first->isList();
       first = first->list().empty() ? nullptr : first->list().data()) {
    shape.append(first->list().size());
  }
  std::vector<const ConfigValue*> numbers;
  collect(value, shape, numbers);
  DType narrowest = DType::Bool;
  for (const ConfigValue* number : numbers) narrowest = promote(narrowest, narrowestFor(*number));
  return visitNumeric(dtype.value_or(narrowest), [&]<class T>(T) {
    std::vector<T> values;
    values.reserve(numbers.size());
    for (const ConfigValue* number : numbers) values.push_back(number->as<T>());
    return Tensor::of(shape, std::move(values));
  });
}

ConfigValue configFromTensor(const Tensor& tensor) {
  return visitNumeric(tensor.dtype(), [&]<class T>(T) { return nested(tensor.values<T>(), tensor.shape()); });
}

std::optional<std::pair<std::int64_t, std::int64_t>> rangeOfNarrowType(std::string_view name) {
  for (const int bits : {8, 16, 32}) {
    const std::int64_t count = std::int64_t{1} << bits;
    if (name == fmt::format("uint{}", bits)) return std::pair(0, count - 1);
    if (name == fmt::format("int{}", bits) && bits < 32) return std::pair(-count / 2, count / 2 - 1);
  }
  return std::nullopt;
}

Tensor castByName(const Tensor& x, std::string_view name) {
  const DType dtype = nearestDType(name);
  if (const auto range = rangeOfNarrowType(name)) {
    const auto [least, greatest] = *range;
    return ops::cast(ops::mod(ops::cast(x, DType::Int64) - least, greatest - least + 1) + least, dtype);
  }
  if (dtype != DType::Float32 && name != toString(dtype)) fail<ValueError>("lamina cannot cast to {}", quote(name));
  return ops::cast(x, dtype);
}

DType nearestDType(std::string_view name) {
  if (name == "bool") return DType::Bool;
  if (name == "string") return DType::String;
  if (name == "int64" || name == "uint32" || name == "uint64") return DType::Int64;
  if (name.starts_with("int") || name.starts_with("uint")) return DType::Int32;
  if (name.find("float") == std::string_view::npos) fail<ValueError>("the dtype {} is not supported", quote(name));
  return DType::Float32;
}

}  // namespace lamina::detail
