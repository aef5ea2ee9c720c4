#include "layers/tensor_config.hpp"

#include "core/fail.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

void collect(const ConfigValue& value, const Shape& shape, std::vector<const ConfigValue*>& numbers) {
  if (shape.rank() == 0) return numbers.push_back(&value);
  if (shape[0] != value.list().size()) throw ValueError("the rows of an array differ in length");
  for (const ConfigValue& item : value.list()) collect(item, shape.slice(1), numbers);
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
  for (const ConfigValue* number : numbers) narrowest = std::max(narrowest, narrowestFor(*number));
  return visitNumeric(dtype.value_or(narrowest), [&]<class T>(T) {
    std::vector<T> values;
    values.reserve(numbers.size());
    for (const ConfigValue* number : numbers) values.push_back(number->as<T>());
    return Tensor::of(shape, std::move(values));
  });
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
