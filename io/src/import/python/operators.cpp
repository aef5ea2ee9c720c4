// Python's operators, on numbers, sequences and tensors.
#include "import/python/library.hpp"
#include "import/python/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace lamina::detail::python {
namespace {

struct OperatorName {
  Operator op;
  std::string_view sign;
  std::string_view kind;
};

constexpr std::array operatorNames = std::to_array<OperatorName>({{Operator::Add, "+", "Add"},
                                                                  {Operator::Subtract, "-", "Subtract"},
                                                                  {Operator::Multiply, "*", "Multiply"},
                                                                  {Operator::Divide, "/", "TrueDivide"},
                                                                  {Operator::FloorDivide, "//", "FloorDivide"},
                                                                  {Operator::Remainder, "%", "Mod"},
                                                                  {Operator::Power, "**", "Power"},
                                                                  {Operator::MatMul, "@", "Matmul"},
                                                                  {Operator::And, "&", "LogicalAnd"},
                                                                  {Operator::Or, "|", "LogicalOr"},
                                                                  {Operator::Xor, "^", "LogicalXor"}});

bool actsAsTensor(const Object& x) {
  return x.is<Array*>() || (x.is<Sequence*>() && x.as<Sequence>()->kind == Sequence::Kind::Sizes);
}

bool isWhole(const Object& x) {
  return x.isInteger() || (actsAsTensor(x) && (!x.is<Array*>() || x.as<Array>()->tensor.dtype() != DType::Float32));
}

double combineReals(Operator op, double a, double b) {
  if (b == 0 && (op == Operator::Divide || op == Operator::FloorDivide || op == Operator::Remainder))
    throw ValueError("it divides by zero");
  switch (op) {
    case Operator::Add: return a + b;
    case Operator::Subtract: return a - b;
    case Operator::Multiply: return a * b;
    case Operator::Divide: return a / b;
    case Operator::Power: return std::pow(a, b);
    case Operator::Remainder: return std::fmod(a, b) + (std::fmod(a, b) != 0 && (a < 0) != (b < 0) ? b : 0);
    case Operator::FloorDivide: return std::round((a - combineReals(Operator::Remainder, a, b)) / b);
    default: throw ValueError("lamina does not evaluate that operator on plain numbers");
  }
}

/// Integers are exact up to 2^53, and floats beyond.
Object combineNumbers(Operator op, const Object& left, const Object& right) {
  const double result = combineReals(op, left.toReal(), right.toReal());
  const bool staysWhole =
      left.isInteger() && right.isInteger() && op != Operator::Divide && (op != Operator::Power || right.toReal() >= 0);
  return staysWhole && std::abs(result) <= 0x1p53 ? Object(static_cast<std::int64_t>(result)) : result;
}

}  // namespace

Object Library::combineTensors(std::string_view kind, std::string_view sign, const Object& left, const Object& right) {
  const NamedArguments operands{{"x1", heap_->toArgument(left)}, {"x2", heap_->toArgument(right)}};
  const bool isLogic = kind.starts_with("Logical");
  if (isLogic && (heap_->toTensor(left).dtype() != DType::Bool || heap_->toTensor(right).dtype() != DType::Bool)) {
    fail<ValueError>("lamina evaluates {} only on booleans", sign);
  }
  return heap_->array(runKind(kind, operands)[0], fmt::format("({} {} {})", left.describe(), sign, right.describe()));
}

Object Library::combineSequences(Operator op, const Object& left, const Object& right) {
  if (op == Operator::Multiply && !left.is<Sequence*>()) return combineSequences(op, right, left);
  const Sequence& first = left.to<Sequence>("numbers, tensors or lists beside an operator");
  Objects items;
  if (op == Operator::Multiply) {
    for (std::int64_t count = right.toInteger(); count > 0; --count) {
      heap_->spend(1 + first.items.size());
      items.insert(items.end(), first.items.begin(), first.items.end());
    }
  } else if (op == Operator::Add) {
    const Objects& second = right.to<Sequence>("a list to add to a list").items;
    items = first.items;
    items.insert(items.end(), second.begin(), second.end());
  } else {
    left.refuse("a number or a tensor");
  }
  return heap_->sequence(first.kind, std::move(items));
}

Object Library::binary(Operator op, const Object& left, const Object& right) {
  if (op == Operator::Subscript) return subscript(left, right);
  if (left.is<UnknownSize>() || right.is<UnknownSize>()) Object(UnknownSize{}).refuse("");
  if (op == Operator::OldDivide) op = isWhole(left) && isWhole(right) ? Operator::FloorDivide : Operator::Divide;
  const auto* name = std::ranges::find(operatorNames, op, &OperatorName::op);
  if (name == operatorNames.end()) throw ValueError("lamina does not evaluate shifts");
  if (actsAsTensor(left) || actsAsTensor(right)) return combineTensors(name->kind, name->sign, left, right);
  if (left.is<Sequence*>() || right.is<Sequence*>()) return combineSequences(op, left, right);
  if (op == Operator::Add && left.is<std::string*>())
    return heap_->text(*left.as<std::string>() + right.to<std::string>("text"));
  return combineNumbers(op, left, right);
}

Object Library::compare(std::uint32_t relation, const Object& left, const Object& right) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> relations{{{"Less", "<"},
                                                                                    {"LessEqual", "<="},
                                                                                    {"Equal", "=="},
                                                                                    {"NotEqual", "!="},
                                                                                    {"Greater", ">"},
                                                                                    {"GreaterEqual", ">="}}};
  if (relation >= relations.size()) throw FormatError("its code is damaged");
  const auto [kind, sign] = relations.at(relation);
  const bool isEquality = sign == "==" || sign == "!=";
  if (isEquality && (left.isNone() || right.isNone()) && (left.is<Array*>() || right.is<Array*>())) return sign == "!=";
  if (left.is<Array*>() || right.is<Array*>()) {
    if (isEquality && conventions_.isOnTensorFlow1)
      throw ValueError("it compares tensors with == or !=, which TensorFlow 1 did by identity");
    return combineTensors(kind, sign, left, right);
  }
  if (isEquality) return heap_->areEqual(left, right) == (sign == "==");
  const std::partial_ordering order = left.toReal() <=> right.toReal();
  return (sign[0] == '<' ? std::is_lt(order) : std::is_gt(order)) || (sign.size() == 2 && std::is_eq(order));
}

Object Library::negate(const Object& x) {
  if (!actsAsTensor(x)) return combineNumbers(Operator::Multiply, x, std::int64_t{-1});
  return heap_->array(-heap_->toTensor(x), '-' + x.describe());
}

Object Library::invert(const Object& x) {
  if (!x.is<Array*>()) return -1 - x.toInteger();
  if (heap_->toTensor(x).dtype() != DType::Bool) throw ValueError("lamina evaluates ~ only on booleans");
  return heap_->array(ops::logicalNot(heap_->toTensor(x)), '~' + x.describe());
}

Object Library::sliceOf(const Sequence& sequence, const Sequence& bounds) {
  const std::int64_t size = std::ssize(sequence.items);
  const Object& stride = bounds.items.at(2);
  const std::int64_t step = stride.isNone() ? 1 : std::clamp(stride.toInteger(), -size - 1, size + 1);
  if (step == 0) throw ValueError("a slice cannot have a step of 0");
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](const Object& bound, bool isLow) {
    if (bound.isNone()) return isLow ? lowest : size + lowest;
    const std::int64_t place = bound.toInteger();
    return std::clamp(place < 0 ? place + size : place, lowest, size + lowest);
  };
  Objects items;
  const std::int64_t stop = resolve(bounds.items[1], step < 0);
  for (std::int64_t at = resolve(bounds.items[0], step > 0); step > 0 ? at < stop : at > stop; at += step)
    items.push_back(sequence.items[at]);
  return heap_->sequence(sequence.kind, std::move(items));
}

Object Library::subscript(const Object& whole, const Object& key) {
  const Sequence* parts = key.as<Sequence>();
  if (const auto* array = whole.as<Array>()) {
    if (parts != nullptr && parts->kind == Sequence::Kind::List)
      throw ValueError("lamina does not evaluate a list as an index");
    // A constant scalar is a position, which may stand beside others.
    const Argument index = heap_->toArgument(key).map([](const Argument& part) {
      const auto* tensor = part.as<Tensor>();
      return tensor != nullptr && tensor->rank() == 0 && tensor->hasValues() ? Argument::spelledOut(*tensor) : part;
    });
    std::string written = key.describe();
    if (parts != nullptr && parts->kind == Sequence::Kind::Tuple) written = written.substr(1, written.size() - 2);
    return heap_->array(runKind("GetItem", {{"x", array->tensor}, {"key", index}})[0],
                        fmt::format("{}[{}]", array->formula, written));
  }
  if (const auto* dict = whole.as<Dict>()) {
    const auto found = dict->find(key.to<std::string>("text as a key"));
    if (found == dict->end()) key.refuse("a key of the dictionary");
    return found->second;
  }
  const Sequence& sequence = whole.to<Sequence>("a tensor or a list to index");
  if (parts != nullptr && parts->kind == Sequence::Kind::Slice) return sliceOf(sequence, *parts);
  const std::int64_t index = key.toInteger() + (key.toInteger() < 0 ? std::ssize(sequence.items) : 0);
  if (index < 0 || index >= std::ssize(sequence.items))
    key.refuse(fmt::format("an index into {}", countOf(sequence.items.size(), "item")));
  return sequence.items[index];
}

}  // namespace lamina::detail::python
