// Functions of each element, reductions, products, and complex numbers.
#include "core/text.hpp"
#include "import/tensorflow/machine.hpp"
#include "layers/function.hpp"
#include "layers/tensor_config.hpp"

namespace lamina::detail::tf {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Operand&, const Operand&);
using Reduction = Tensor (*)(const Tensor&, const std::vector<int>&, bool);

/// TensorFlow's arithmetic keeps its operands' type, and truncates where that is an integer.
Tensor likeFirst(const Operands& in, const Tensor& result) { return ops::cast(result, in[0].dtype()); }

Tensor truncatingDivision(const Tensor& a, const Tensor& b) {
  return a.dtype() == DType::Float32 ? a / b : ops::sign(a) * ops::sign(b) * ops::floorDivide(ops::abs(a), ops::abs(b));
}

Value add(const Operands& in) {
  if (!in.hasComplex()) return in[0] + in[1];
  return ComplexTensor{in.complex(0).real + in.complex(1).real, in.complex(0).imaginary + in.complex(1).imaginary};
}

ComplexTensor complexProduct(const ComplexTensor& a, const ComplexTensor& b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

Value multiply(const Operands& in) {
  return in.hasComplex() ? Value(complexProduct(in.complex(0), in.complex(1))) : in[0] * in[1];
}

Value exponential(const Operands& in) {
  if (!in.hasComplex()) return ops::exp(in[0]);
  const auto [real, imaginary] = in.complex(0);
  return ComplexTensor{ops::exp(real) * ops::cos(imaginary), ops::exp(real) * ops::sin(imaginary)};
}

Value cast(const Operands& in) {
  if (in.text("DstT").starts_with("complex")) return in.complex(0);
  return castByName(in.hasComplex() ? in.complex(0).real : in[0], in.text("DstT"));
}

/// Texts can be compared with one that is constant.
Tensor equal(const Operands& in) {
  if (in[0].dtype() != DType::String) return ops::equal(in[0], in[1]);
  if (!in[1].hasValues() || in[1].rank() != 0) throw ValueError("lamina compares texts only with one constant");
  return ops::equal(lookUp(in[0], std::make_shared<const TokenTable>(in[1].toVector<std::string>(), ReservedIds())), 1);
}

/// The first version's condition may also choose whole rows.
Tensor select(const Operands& in) {
  Tensor condition = in[0];
  while (condition.rank() < in[1].rank()) condition = ops::expandDims(condition, -1);
  return ops::where(condition, in[1], in[2]);
}

Tensor sumOfAll(const Operands& in) {
  Tensor total = in[0];
  for (std::size_t index = 1; index < in.values.size(); ++index) total = total + in[index];
  return total;
}

Rule reducing(Reduction reduce) {
  return [reduce](const Operands& in) {
    const std::vector<int> axes = in.ints(1);
    return axes.empty() ? in[0] : likeFirst(in, reduce(in[0], axes, in.get("keep_dims", false)));
  };
}

Rule accumulating(Tensor (*accumulate)(const Tensor&, int), float neutral) {
  return [=](const Operands& in) {
    const auto turned = [&](const Tensor& x) { return in.get("reverse", false) ? ops::flip(x, -1) : x; };
    Tensor x = turned(ops::moveAxis(in[0], in.axis(1), -1));
    if (in.get("exclusive", false)) x = ops::sliceAxis(ops::pad(x, {1}, {}, {.value = neutral}), -1, {.stop = -1});
    return ops::moveAxis(turned(accumulate(x, -1)), -1, in.axis(1));
  };
}

Rule locating(Tensor (*locate)(const Tensor&, int, bool)) {
  return [locate](const Operands& in) {
    return castByName(locate(in[0], in.axis(1), false), in.text("output_type", "int64"));
  };
}

Tensor matrixProduct(const Operands& in) {
  const auto side = [&](std::size_t index, const char* transposes, const char* adjoins) {
    return in.get(transposes, false) || in.get(adjoins, false) ? ops::moveAxis(in[index], -1, -2) : in[index];
  };
  return likeFirst(in, ops::matmul(side(0, "transpose_a", "adj_x"), side(1, "transpose_b", "adj_y")));
}

/// One of Keras' operations with the same meaning.
Rule asOperation(std::string_view kind) {
  return [kind](const Operands& in) {
    return OperationNode(kind, in.values.size() == 1 ? NamedArguments{{"x", in[0]}}
                                                     : NamedArguments{{"x1", in[0]}, {"x2", in[1]}})
        .run({});
  };
}

Rules complexRules() {
  return {
      {"Complex",
       [](const Operands& in) -> Value {
         return ComplexTensor{ops::broadcastTo(in[0], (in[0] + in[1]).shape()),
                              ops::broadcastTo(in[1], (in[0] + in[1]).shape())};
       }},
      {"Real", [](const Operands& in) { return in.complex(0).real; }},
      {"Imag", [](const Operands& in) { return in.complex(0).imaginary; }},
      {"Conj", [](const Operands& in) -> Value { return ComplexTensor{in.complex(0).real, -in.complex(0).imaginary}; }},
      {"Angle", [](const Operands& in) { return ops::arctan2(in.complex(0).imaginary, in.complex(0).real); }},
      {"ComplexAbs",
       [](const Operands& in) {
         return ops::sqrt(ops::square(in.complex(0).real) + ops::square(in.complex(0).imaginary));
       }},
      {"FFT", [](const Operands& in) -> Value { return ops::fft(in.complex(0)); }},
      {"RFFT", [](const Operands& in) -> Value { return ops::rfft(in[0], in.axis(1)); }},
      {"IRFFT", [](const Operands& in) { return ops::irfft(in.complex(0), in.axis(1)); }},
  };
}

}  // namespace

Rules arithmeticRules() {
  Rules rules{
      {"Add", add},
      {"AddV2", add},
      {"AddN", sumOfAll},
      {"Mul", multiply},
      {"MulNoNan", [](const Operands& in) { return ops::where(in[1], in[0] * in[1], 0); }},
      {"Exp", exponential},
      {"Div", [](const Operands& in) { return truncatingDivision(in[0], in[1]); }},
      {"TruncateDiv",
       [](const Operands& in) {
         return ops::cast(ops::cast(truncatingDivision(in[0], in[1]), DType::Int64), in[0].dtype());
       }},
      {"RealDiv", [](const Operands& in) { return truncatingDivision(in[0], in[1]); }},
      {"Pow", [](const Operands& in) { return likeFirst(in, ops::power(in[0], in[1])); }},
      {"Equal", equal},
      {"NotEqual", [](const Operands& in) { return ops::logicalNot(equal(in)); }},
      {"LogicalAnd", [](const Operands& in) { return ops::logicalAnd(in[0], in[1]); }},
      {"LogicalOr", [](const Operands& in) { return ops::logicalOr(in[0], in[1]); }},
      {"Select", select},
      {"SelectV2", [](const Operands& in) { return ops::where(in[0], in[1], in[2]); }},
      {"ClipByValue", [](const Operands& in) { return ops::maximum(ops::minimum(in[0], in[2]), in[1]); }},
      {"Cast", cast},
      {"LeakyRelu", [](const Operands& in) { return ops::leakyRelu(in[0], in.get("alpha", 0.2F)); }},
      {"Prelu", [](const Operands& in) { return ops::relu(in[0]) + in[1] * ops::minimum(in[0], 0); }},
      {"Elu", [](const Operands& in) { return ops::elu(in[0]); }},
      {"Softmax", [](const Operands& in) { return ops::softmax(in[0]); }},
      {"LogSoftmax", [](const Operands& in) { return ops::logSoftmax(in[0]); }},
      {"Sum", reducing(ops::sum)},
      {"Prod", reducing(ops::prod)},
      {"Mean", reducing(ops::mean)},
      {"Max", reducing(ops::max)},
      {"Min", reducing(ops::min)},
      {"Any", reducing(ops::any)},
      {"All", reducing(ops::all)},
      {"Cumsum", accumulating(ops::cumsum, 0)},
      {"Cumprod", accumulating(ops::cumprod, 1)},
      {"ArgMax", locating(ops::argmax)},
      {"ArgMin", locating(ops::argmin)},
      {"L2Loss", [](const Operands& in) { return ops::sum(ops::square(in[0])) / 2; }},
      {"Einsum", [](const Operands& in) { return likeFirst(in, ops::einsum(in.text("equation"), in.tensors())); }},
  };
  for (const char* op : {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}) rules.emplace(op, matrixProduct);
  const std::map<std::string_view, Unary> unary{
      {"Neg", ops::negative},      {"Abs", ops::abs},           {"Square", ops::square},
      {"Sqrt", ops::sqrt},         {"Rsqrt", ops::rsqrt},       {"Log", ops::log},
      {"Log1p", ops::log1p},       {"Expm1", ops::expm1},       {"Tanh", ops::tanh},
      {"Sin", ops::sin},           {"Cos", ops::cos},           {"Erf", ops::erf},
      {"Floor", ops::floor},       {"Ceil", ops::ceil},         {"Round", ops::round},
      {"Rint", ops::round},        {"Sign", ops::sign},         {"Relu", ops::relu},
      {"Relu6", ops::relu6},       {"Selu", ops::selu},         {"Sigmoid", ops::sigmoid},
      {"Softplus", ops::softplus}, {"Softsign", ops::softsign}, {"LogicalNot", ops::logicalNot}};
  for (const auto& [op, function] : unary)
    rules.emplace(op, [apply = function](const Operands& in) { return likeFirst(in, apply(in[0])); });
  const std::map<std::string_view, Binary> binary{{"Sub", ops::subtract},    {"FloorDiv", ops::floorDivide},
                                                  {"FloorMod", ops::mod},    {"Maximum", ops::maximum},
                                                  {"Minimum", ops::minimum}, {"Atan2", ops::arctan2},
                                                  {"Less", ops::less},       {"LessEqual", ops::lessEqual},
                                                  {"Greater", ops::greater}, {"GreaterEqual", ops::greaterEqual}};
  for (const auto& [op, function] : binary)
    rules.emplace(op, [apply = function](const Operands& in) { return apply(in[0], in[1]); });
  for (const char* op : {"Tan", "Sinh", "Cosh", "Erfc", "Reciprocal", "SquaredDifference"})
    rules.emplace(op, asOperation(op));
  const std::map<std::string_view, std::string_view> renamed{
      {"Asin", "Arcsin"},       {"Acos", "Arccos"},          {"Atan", "Arctan"}, {"Asinh", "Arcsinh"},
      {"Acosh", "Arccosh"},     {"Atanh", "Arctanh"},        {"IsNan", "Isnan"}, {"IsInf", "Isinf"},
      {"IsFinite", "Isfinite"}, {"DivNoNan", "DivideNoNan"}, {"Mod", "Fmod"}};
  for (const auto& [op, kind] : renamed) rules.emplace(op, asOperation(kind));
  rules.merge(complexRules());
  return rules;
}

}  // namespace lamina::detail::tf
