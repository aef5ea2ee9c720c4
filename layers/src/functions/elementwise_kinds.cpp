// Arithmetic, comparison and conversion.
#include "functions/kinds.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace lamina::detail::kinds {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

Tensor isNan(const Tensor& x) { return ops::notEqual(x, x); }

/// Without squaring either, which could overflow.
Tensor hypotenuse(const Tensor& a, const Tensor& b) {
  const Tensor longer = ops::maximum(ops::abs(a), ops::abs(b));
  const Tensor scale =
      ops::stopGradient(ops::where(ops::logicalAnd(ops::greater(longer, 0), ops::less(longer, infinity)), longer, 1));
  return scale * ops::sqrt(ops::square(a / scale) + ops::square(b / scale));
}

Tensor arcsinh(const Tensor& x) {
  const Tensor size = ops::abs(x);
  return ops::where(ops::less(x, 0), -1, 1) *
         ops::log1p(size + size * (size / (1 + hypotenuse(size, Tensor::full({}, 1)))));
}

Tensor roundTo(const Tensor& x, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return scale == 1 ? ops::round(x) : ops::cast(ops::round(x * scale) / scale, x.dtype());
}

Tensor nanToNumber(const Tensor& x, float nan, std::optional<float> highest, std::optional<float> lowest) {
  constexpr float largest = std::numeric_limits<float>::max();
  const Tensor bounded = ops::where(ops::equal(x, infinity), highest.value_or(largest),
                                    ops::where(ops::equal(x, -infinity), lowest.value_or(-largest), x));
  return ops::where(isNan(x), nan, bounded);
}

Tensor fullLike(const Tensor& x, const Tensor& filler, const DTypeName& dtype) {
  return ops::broadcastTo(dtype ? castTo(filler, dtype) : ops::cast(filler, x.dtype()), x.shape());
}

template <int Filler>
Tensor filledLike(const Tensor& x, const DTypeName& dtype) {
  return fullLike(x, Tensor::full({}, Filler), dtype);
}

template <Tensor (*Choose)(const Operand&, const Operand&)>
Tensor ignoringNan(const Tensor& a, const Tensor& b) {
  return ops::where(isNan(a), b, ops::where(isNan(b), a, Choose(a, b)));
}

OperationKind conversion(std::string_view name) {
  OperationKind converting = ofX(name, {"dtype"}, castTo, "core");
  converting.isConversion = true;
  return converting;
}

/// Those whose each element follows from the same one of every operand.
Kinds functionsOfElements() {
  return {
      binary("Add", ops::add),
      binary("Subtract", ops::subtract),
      binary("Multiply", ops::multiply),
      binary("Divide", ops::divide),
      binary("TrueDivide", ops::divide),
      binary("FloorDivide", ops::floorDivide),
      binary("Mod", ops::mod),
      binary("Power", ops::power),
      binary("Maximum", ops::maximum),
      binary("Minimum", ops::minimum),
      binary("Equal", ops::equal),
      binary("NotEqual", ops::notEqual),
      binary("Less", ops::less),
      binary("LessEqual", ops::lessEqual),
      binary("Greater", ops::greater),
      binary("GreaterEqual", ops::greaterEqual),
      binary("LogicalAnd", ops::logicalAnd),
      binary("LogicalOr", ops::logicalOr),
      unary("LogicalNot", ops::logicalNot),
      unary("Negative", ops::negative),
      unary("Absolute", ops::abs),

      unary("Square", ops::square),
      unary("Sqrt", ops::sqrt),
      unary("Rsqrt", ops::rsqrt, "math"),
      unary("Reciprocal", [](const Tensor& x) { return 1 / x; }),
      unary("Exp", ops::exp),
      unary("Expm1", ops::expm1),
      unary("Log", ops::log),
      unary("Log1p", ops::log1p),
      unary("Tanh", ops::tanh),
      unary("Sin", ops::sin),
      unary("Cos", ops::cos),
      unary("Erf", ops::erf, "math"),
      unary("Floor", ops::floor),
      unary("Ceil", ops::ceil),
      unary("Sign", ops::sign),
      ofX("Round", {{"decimals", 0}}, roundTo),
      ofX("Clip", {"x_min", "x_max"},
          [](const Tensor& x, const Tensor& low, const Tensor& high) {
            return ops::minimum(ops::maximum(x, low), high);
          }),
      kind("Where", "numpy", {"condition", "x1", "x2"}, {}, ops::where),
      conversion("Cast"),
      conversion("ConvertToTensor"),
      ofX("Array", {"dtype"}, castTo),
      unary("Copy", [](const Tensor& x) { return x; }),
      kind("StopGradient", "core", {"variable"}, {}, ops::stopGradient),
      unary("Abs", ops::abs),
      unary("Trunc", [](const Tensor& x) { return ops::cast(ops::sign(x) * ops::floor(ops::abs(x)), x.dtype()); }),
      unary("Tan", [](const Tensor& x) { return ops::sin(x) / ops::cos(x); }),
      unary("Arcsin", [](const Tensor& x) { return ops::arctan2(x, ops::sqrt((1 - x) * (1 + x))); }),
      unary("Arccos", [](const Tensor& x) { return ops::arctan2(ops::sqrt((1 - x) * (1 + x)), x); }),
      unary("Arctan", [](const Tensor& x) { return ops::arctan2(x, 1); }),
      binary("Arctan2", ops::arctan2),
      unary("Sinh", [](const Tensor& x) { return (ops::expm1(x) - ops::expm1(-x)) / 2; }),
      unary("Cosh", [](const Tensor& x) { return (ops::exp(x) + ops::exp(-x)) / 2; }),
      unary("Arcsinh", arcsinh),
      unary("Arccosh", [](const Tensor& x) { return ops::log1p(x - 1 + ops::sqrt(x - 1) * ops::sqrt(x + 1)); }),
      unary("Arctanh", [](const Tensor& x) { return (ops::log1p(x) - ops::log1p(-x)) / 2; }),
      unary("Exp2", [](const Tensor& x) { return ops::power(2.0F, x); }),
      unary("Log2", [](const Tensor& x) { return ops::log(x) / std::numbers::ln2; }),
      unary("Log10", [](const Tensor& x) { return ops::log(x) / std::numbers::ln10; }),
      binary("Logaddexp",
             [](const Tensor& a, const Tensor& b) {
               return ops::maximum(a, b) + ops::softplus(-ops::abs(ops::where(ops::equal(a, b), 0, a - b)));
             }),
      binary("Hypot", hypotenuse),
      binary("DivideNoNan", [](const Tensor& a, const Tensor& b) { return ops::where(b, a / ops::where(b, b, 1), 0); }),
      binary("LogicalXor",
             [](const Tensor& a, const Tensor& b) { return ops::notEqual(ops::logicalNot(a), ops::logicalNot(b)); }),
      binary(
          "SquaredDifference", [](const Tensor& a, const Tensor& b) { return ops::square(a - b); }, tensorFlowOnly),
      kind("AddN", tensorFlowOnly, {"xs"}, {}, [](const Tensors& terms) { return ops::sum(ops::stack(terms), {0}); }),
      unary("Fabs", [](const Tensor& x) { return ops::abs(x * 1.0F); }),
      unary("Cbrt", [](const Tensor& x) { return ops::sign(x) * ops::power(ops::abs(x), 1.0F / 3); }),
      unary(
          "Erfc", [](const Tensor& x) { return 1 - ops::erf(x); }, "math"),
      unary("Deg2rad", [](const Tensor& x) { return x * (std::numbers::pi / 180); }),
      unary("Rad2deg", [](const Tensor& x) { return x * (180 / std::numbers::pi); }),
      binary("Fmax", ignoringNan<ops::maximum>),
      binary("Fmin", ignoringNan<ops::minimum>),
      binary("Fmod",
             [](const Tensor& a, const Tensor& b) { return ops::sign(a) * ops::mod(ops::abs(a), ops::abs(b)); }),
      binary("Heaviside",
             [](const Tensor& x, const Tensor& atZero) {
               return ops::where(ops::less(x, 0), 0.0F, ops::where(ops::greater(x, 0), 1.0F, atZero));
             }),
      unary("Isposinf", [](const Tensor& x) { return ops::equal(x, infinity); }),
      unary("Isneginf", [](const Tensor& x) { return ops::equal(x, -infinity); }),
      unary("Isnan", isNan),
      unary("Isinf", [](const Tensor& x) { return ops::equal(ops::abs(x), infinity); }),
      unary("Isfinite", [](const Tensor& x) { return ops::less(ops::abs(x), infinity); }),
      ofX("NanToNum", {{"nan", 0.0}, "posinf", "neginf"}, nanToNumber),
  };
}

}  // namespace

Kinds elementwiseKinds() {
  Kinds all = functionsOfElements();
  for (OperationKind& each : all) each.flow = OperationKind::Flow::Elementwise;
  all.insert(all.end(),
             {
                 ofX("ZerosLike", {"dtype"}, filledLike<0>),
                 ofX("OnesLike", {"dtype"}, filledLike<1>),
                 kind("FullLike", "numpy", {"x", "fill_value"}, {"dtype"}, fullLike),
                 // Its operand only gives it a place in a model.
                 ofX(
                     "RandomUniform", {"shape"},
                     [](const Tensor& /*x*/, const Shape& shape) { return ops::randomUniform(shape); }, laminaOnly),
             });
  return all;
}

}  // namespace lamina::detail::kinds
