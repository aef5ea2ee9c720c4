// The functions and methods that give Python's plain values.
#include "import/python/library.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail::python {
namespace {

Object wholeNumber(double value) {
  if (!(std::abs(value) <= 0x1p53)) fail<ValueError>("{} is too large for an integer", value);
  return static_cast<std::int64_t>(value);
}

Objects rangeOf(const Objects& given, Heap& heap) {
  const Dim start = given.size() > 1 ? given[0].toInteger() : 0;
  const std::int64_t stop = given[given.size() > 1 ? 1 : 0].toInteger();
  const std::int64_t step = given.size() > 2 ? given[2].toInteger() : 1;
  if (step == 0) throw ValueError("its step is 0");
  Objects numbers;
  for (Dim number = start; step > 0 ? number.value() < stop : number.value() > stop; number = number + step) {
    heap.spend(1);
    numbers.emplace_back(number.value());
  }
  return numbers;
}

Objects zipped(const Objects& given, Heap& heap) {
  std::vector<Objects> columns;
  for (const Object& iterable : given) columns.push_back(heap.itemsOf(iterable));
  Objects rows(std::ranges::min(columns, {}, &Objects::size).size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    Objects row;
    for (const Objects& column : columns) row.push_back(column[index]);
    rows[index] = heap.tuple(std::move(row));
  }
  return rows;
}

bool isInstance(const Object& x, const Object& types) {
  const auto* several = types.as<Sequence>();
  return std::ranges::any_of(several != nullptr ? several->items : Objects{types}, [&](const Object& type) {
    const std::string& name = type.to<Name>("a type").path;
    const Sequence* sequence = x.as<Sequence>();
    if (name == "list" || name == "tuple")
      return sequence != nullptr && sequence->kind == (name == "list" ? Sequence::Kind::List : Sequence::Kind::Tuple);
    if (name != "int" && name != "float") type.refuse("list, tuple, int or float");
    return name == "int" ? x.isInteger() || x.is<UnknownSize>() : x.is<double>();
  });
}

}  // namespace

std::optional<Object> Library::callOnItems(const std::string& name, const Objects& given) {
  if (name == "range" || name == "xrange") return heap_->list(rangeOf(given, *heap_));
  if (name == "zip") return heap_->list(zipped(given, *heap_));
  if (name == "list") return heap_->list(heap_->itemsOf(given[0]));
  if (name == "tuple") return heap_->tuple(heap_->itemsOf(given[0]));
  if (name == "len")
    return given[0].is<Array*>() ? heap_->toTensor(given[0]).shape().front().value()
                                 : std::ssize(given[0].to<Sequence>("a list").items);
  if (name == "any") return std::ranges::any_of(heap_->itemsOf(given[0]), &Object::isTrue);
  if (name == "all") return std::ranges::all_of(heap_->itemsOf(given[0]), &Object::isTrue);
  if (name == "reversed") {
    const Objects items = heap_->itemsOf(given[0]);
    return heap_->list({items.rbegin(), items.rend()});
  }
  if (name != "sum" && name != "enumerate") return std::nullopt;
  Object total = given.size() > 1 ? given[1] : std::int64_t{0};
  Objects pairs;
  for (const Object& item : heap_->itemsOf(given[0])) {
    if (name == "enumerate") pairs.push_back(heap_->tuple({total, item}));
    total = binary(Operator::Add, total, name == "sum" ? item : std::int64_t{1});
  }
  return name == "sum" ? total : heap_->list(pairs);
}

std::optional<Object> Library::callOnNumbers(const std::string& name, const Objects& given) {
  using Real = double (*)(double);
  static const std::map<std::string_view, Real> functions{{"float", [](double x) { return x; }},
                                                          {"math.sqrt", [](double x) { return std::sqrt(x); }},
                                                          {"math.exp", [](double x) { return std::exp(x); }},
                                                          {"math.log", [](double x) { return std::log(x); }},
                                                          {"math.log2", [](double x) { return std::log2(x); }},
                                                          {"math.log10", [](double x) { return std::log10(x); }},
                                                          {"math.sin", [](double x) { return std::sin(x); }},
                                                          {"math.cos", [](double x) { return std::cos(x); }},
                                                          {"math.tanh", [](double x) { return std::tanh(x); }}};
  static const std::map<std::string_view, Real> roundings{{"int", [](double x) { return std::trunc(x); }},
                                                          {"round", [](double x) { return std::nearbyint(x); }},
                                                          {"math.floor", [](double x) { return std::floor(x); }},
                                                          {"math.ceil", [](double x) { return std::ceil(x); }}};
  const Object& x = given[0];
  if (given.size() == 1 && functions.contains(name)) return functions.at(name)(x.toReal());
  if (given.size() == 1 && roundings.contains(name)) return wholeNumber(roundings.at(name)(x.toReal()));
  if (given.size() == 2 && name == "pow") return binary(Operator::Power, x, given[1]);
  if (given.size() == 2 && name == "math.pow") return std::pow(x.toReal(), given[1].toReal());
  if (name == "bool") return x.isTrue();
  if (name == "abs" && x.is<Array*>()) return callOperation("K.abs", {given});
  if (name == "abs") return x.toReal() < 0 ? negate(x) : x;
  if (name != "min" && name != "max") return std::nullopt;
  const Objects items = given.size() == 1 ? heap_->itemsOf(x) : given;
  if (items.empty()) throw ValueError("it is given no numbers");
  return name == "min" ? std::ranges::min(items, {}, &Object::toReal) : std::ranges::max(items, {}, &Object::toReal);
}

std::optional<Object> Library::callBuiltIn(const std::string& name, const CallArguments& arguments) {
  Objects given = arguments.positional;
  if (!arguments.keywords.empty()) return std::nullopt;
  if (given.empty()) {
    if (name == "K.epsilon") return 1e-7;
    if (name == "K.floatx") return heap_->text("float32");
    return name == "list" ? std::optional(heap_->list({})) : std::nullopt;
  }
  if (name == "K.int_shape" || name == "ops.shape" || name == "np.shape")
    return sizesOf(heap_->toTensor(given[0]), Sequence::Kind::Tuple);
  if (name == "K.shape" || name == "tf.shape" || name == "tf1.shape")
    return sizesOf(heap_->toTensor(given[0]), Sequence::Kind::Sizes);
  if (name == "K.ndim" || name == "ops.ndim" || name == "tf.rank")
    return std::int64_t{heap_->toTensor(given[0]).rank()};
  if (name == "K.dtype") return attribute(given[0], "dtype");
  if (name == "isinstance" && given.size() == 2) return isInstance(given[0], given[1]);
  if (name == "slice" && given.size() <= 3) {
    if (given.size() == 1) given.insert(given.begin(), Object());
    given.resize(3);
    return heap_->sequence(Sequence::Kind::Slice, given);
  }
  if (name.ends_with("Error") || name == "Exception") return given[0];  // for `raise` to quote
  const std::optional<Object> result = callOnItems(name, given);
  return result ? result : callOnNumbers(name, given);
}

std::optional<Object> Library::callMethod(const Name& method, const Objects& given) {
  const Object& owner = method.owner[0];
  const std::string& name = method.path;
  if (const auto* array = owner.as<Array>()) {
    if (name == "get_shape") return sizesOf(array->tensor, Sequence::Kind::Tuple);
    if (name == "set_shape") return Object();
    if (name == "astype" && given.size() == 1) return callOperation("K.cast", {{owner, given[0]}});
    if (name != "reshape") return std::nullopt;
    return callOperation("K.reshape", {{owner, given.size() == 1 ? given[0] : heap_->tuple(given)}});
  }
  auto* sequence = owner.as<Sequence>();
  if (sequence != nullptr && name == "as_list") return heap_->list(sequence->items);
  if (sequence == nullptr || sequence->kind != Sequence::Kind::List || given.size() != 1) return std::nullopt;
  if (name != "append" && name != "extend") return std::nullopt;
  std::ranges::copy(name == "append" ? given : heap_->itemsOf(given[0]), std::back_inserter(sequence->items));
  return Object();
}

}  // namespace lamina::detail::python
