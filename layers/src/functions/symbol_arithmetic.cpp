#include "core/tensor_access.hpp"
#include "layers/operation.hpp"

namespace lamina {

using namespace detail;

namespace {

constexpr Argument::Value firstSymbol{0};
constexpr Argument::Value secondSymbol{1};

/// Booleans count as integers, as in `lamina::ops`. Keras would keep them booleans.
Symbol countable(const Symbol& x) {
  return x.dtype() == DType::Bool ? Operation::apply({"Cast", {{"x", firstSymbol}, {"dtype", "int32"}}}, {x})[0] : x;
}

Argument constantFrom(const Operand& operand) {
  if (!operand.tensor().hasValues()) throw ValueError("a Symbol cannot be combined with a tensor that is being traced");
  return Argument::simplest(TensorAccess::owned(operand.tensor()));
}

}  // namespace

Symbol Symbol::combine(std::string_view operation, const Symbol& left, const Symbol& right) {
  return Operation::apply({operation, {{"x1", firstSymbol}, {"x2", secondSymbol}}},
                          {countable(left), countable(right)})[0];
}

Symbol Symbol::combine(std::string_view operation, const Symbol& left, const Operand& right) {
  return Operation::apply({operation, {{"x1", firstSymbol}, {"x2", constantFrom(right)}}}, {countable(left)})[0];
}

Symbol Symbol::combine(std::string_view operation, const Operand& left, const Symbol& right) {
  return Operation::apply({operation, {{"x1", constantFrom(left)}, {"x2", firstSymbol}}}, {countable(right)})[0];
}

Symbol Symbol::negated(const Symbol& x) {
  return Operation::apply({"Negative", {{"x", firstSymbol}}}, {countable(x)})[0];
}

}  // namespace lamina
