#include "import/python/object.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>

namespace lamina::detail::python {
namespace {

constexpr std::size_t mostSteps = 200'000;
constexpr std::size_t mostArrays = 4'000;
constexpr std::size_t longestText = 400;
constexpr int deepest = 16;

std::string cutShort(std::string text) {
  if (text.size() > longestText) text.replace(longestText, std::string::npos, "...");
  return text;
}

void checkDepth(int depth) {
  if (depth > deepest) fail<ValueError>("its lists are nested past the limit of {}", deepest);
}

std::string describeSequence(const Sequence& sequence, int depth) {
  const bool isSlice = sequence.kind == Sequence::Kind::Slice;
  std::string text;
  for (const Object& item : sequence.items) {
    if (text.size() > longestText) break;
    if (&item != sequence.items.data()) text += isSlice ? ":" : ", ";
    if (!isSlice || !item.isNone()) text += item.describe(depth + 1);
  }
  if (isSlice && text.ends_with(':')) text.pop_back();
  return isSlice ? text : sequence.kind == Sequence::Kind::List ? '[' + text + ']' : '(' + text + ')';
}

}  // namespace

std::optional<Tensor> Object::scalarConstant() const {
  const Array* array = as<Array>();
  if (array == nullptr || !array->tensor.hasValues() || array->tensor.shape().product() != 1) return std::nullopt;
  return array->tensor;
}

std::int64_t Object::toInteger() const {
  if (is<bool>()) return std::get<bool>(content_) ? 1 : 0;
  if (is<std::int64_t>()) return std::get<std::int64_t>(content_);
  const std::optional<Tensor> scalar = scalarConstant();
  if (!scalar || scalar->dtype() == DType::Float32) refuse("an integer");
  return ops::cast(*scalar, DType::Int64).toVector<std::int64_t>()[0];
}

double Object::toReal() const {
  if (is<double>()) return std::get<double>(content_);
  const std::optional<Tensor> scalar = scalarConstant();
  if (!scalar && !isInteger()) refuse("a number");
  return scalar && scalar->dtype() == DType::Float32 ? scalar->values()[0] : static_cast<double>(toInteger());
}

bool Object::isTrue() const {
  if (const auto* sequence = as<Sequence>()) return !sequence->items.empty();
  if (const auto* text = as<std::string>()) return !text->empty();
  if (const auto* dict = as<Dict>()) return !dict->empty();
  if (is<Array*>() && !scalarConstant()) fail<ValueError>("it branches on the values of {}", printable(describe()));
  return isNumber() || is<Array*>() || is<UnknownSize>() ? toReal() != 0 : !isNone();
}

std::string Object::describe(int depth) const {
  if (depth > 2 || is<Argument::Ellipsis>()) return "...";
  if (isNone() || is<UnknownSize>()) return "None";
  if (is<bool>()) return isTrue() ? "True" : "False";
  if (isInteger()) return std::to_string(toInteger());
  if (isNumber()) return ConfigValue(toReal()).toString();
  if (const auto* text = as<std::string>()) return cutShort('\'' + *text + '\'');
  if (const auto* array = as<Array>()) return array->formula;
  if (const auto* name = as<Name>()) return cutShort(name->path);
  if (const auto* sequence = as<Sequence>()) return cutShort(describeSequence(*sequence, depth));
  return is<Dict*>() ? "a dictionary" : is<Closure*>() ? "a function" : "an object of another kind";
}

void Object::refuse(std::string_view expected) const {
  if (is<UnknownSize>()) throw ShapeError("it computes with a size that is None");
  fail<ValueError>("expected {}, but got {}", expected, printable(describe()));
}

Object Heap::text(std::string content) {
  spend(content.size() / 16);
  return make(std::move(content));
}

Object Heap::sequence(Sequence::Kind kind, Objects items) {
  spend(items.size());
  return make(Sequence{kind, std::move(items)});
}

Object Heap::array(Tensor tensor, std::string formula) {
  if (++arrays_ > mostArrays) fail<LimitError>("it does not finish within the limit of {} tensors", mostArrays);
  if (tensor.hasValues()) spend(tensor.shape().elementCount() / 256);
  return make(Array{std::move(tensor), cutShort(std::move(formula))});
}

void Heap::spend(std::size_t steps) {
  if (steps > mostSteps - steps_) fail<LimitError>("it does not finish within the limit of {} steps", mostSteps);
  steps_ += steps;
}

Objects Heap::itemsOf(const Object& iterable) {
  Objects items;
  if (const auto* sequence = iterable.as<Sequence>()) {
    items = sequence->items;
  } else if (auto* iterator = iterable.as<Iterator>()) {
    const std::size_t first = std::exchange(iterator->next, iterator->items.size());
    items.assign(iterator->items.begin() + static_cast<std::ptrdiff_t>(first), iterator->items.end());
  } else {
    const Array& whole = iterable.to<Array>("something to loop over");
    for (std::int64_t row = 0; row < whole.tensor.shape().front().value(); ++row) {
      items.push_back(array(ops::squeeze(ops::slice(whole.tensor, {{row, row + 1}}), 0),
                            fmt::format("{}[{}]", whole.formula, row)));
    }
  }
  spend(items.size());
  return items;
}

Argument Heap::toArgument(const Object& object, int depth) {
  checkDepth(depth);
  spend(1);
  if (object.isNone()) return {};
  if (object.is<bool>()) return object.isTrue();
  if (object.isInteger()) return object.toInteger();
  if (object.isNumber()) return object.toReal();
  if (object.is<Argument::Ellipsis>()) return Argument::Ellipsis{};
  if (const auto* content = object.as<std::string>()) return *content;
  if (const auto* content = object.as<Array>()) return content->tensor;
  if (const auto* type = object.as<Name>(); type != nullptr && (type->path == "float" || type->path == "int"))
    return type->path + "32";
  if (const auto* type = object.as<Name>(); type != nullptr && type->path == "bool") return type->path;
  const Sequence& sequence = object.to<Sequence>("a tensor, a number, text or a list");
  Argument::List items;
  for (const Object& item : sequence.items) items.push_back(toArgument(item, depth + 1));
  return sequence.kind == Sequence::Kind::Slice ? Argument(Argument::Slice{items}) : items;
}

Tensor Heap::toTensor(const Object& object) { return toArgument(object).toTensor({}); }

bool Heap::areEqual(const Object& left, const Object& right, int depth) {
  checkDepth(depth);
  spend(1);
  for (const Object& side : {left, right}) {
    if (side.is<UnknownSize>() || side.is<Array*>() || side.is<Dict*>()) side.refuse("plain values to compare");
  }
  if (left.isInteger() && right.isInteger()) return left.toInteger() == right.toInteger();
  if (left.isNumber() && right.isNumber()) return left.toReal() == right.toReal();
  if (left.is<std::string*>() && right.is<std::string*>()) return *left.as<std::string>() == *right.as<std::string>();
  if (left.is<Name*>() && right.is<Name*>()) return left.as<Name>()->path == right.as<Name>()->path;
  if (!left.is<Sequence*>() || !right.is<Sequence*>()) return left.isNone() && right.isNone();
  return std::ranges::equal(left.as<Sequence>()->items, right.as<Sequence>()->items,
                            [&](const Object& a, const Object& b) { return areEqual(a, b, depth + 1); });
}

}  // namespace lamina::detail::python
